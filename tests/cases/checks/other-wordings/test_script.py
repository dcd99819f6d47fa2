import os
import subprocess
import sys

if hasattr(os, "fork"):
    child = subprocess.Popen(["true"], stdout=subprocess.PIPE)
    child.wait()

if sys.argv[1:]:
    import asyncio
    import time

    def nap():
        time.sleep(1)
        asyncio.sleep(1)  # expect: unawaited-call

    nap()
    sys.exit(0)
