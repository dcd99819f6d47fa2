import asyncio
import os
import shlex
import subprocess as sp
import unittest

import acme
import pexpect
import pytest
from cuda.pathfinder import find_nvidia_binary_utility
from support import pools

GDB = os.path.join(os.environ.get("CUDA_HOME", "/usr/local/cuda"), "bin", "cuda-gdb")
COMMAND = [GDB, "--batch"]


def it_uses_the_configured_names():  # expect: thread-unsafe-cuda-gdb
    sp.run(COMMAND)


def not_a_test():
    sp.run(COMMAND)


def test_built_up(script, verbose):  # expect: thread-unsafe-cuda-gdb
    command = ["cuda-gdb"]
    if verbose:
        command.append("-v")
    command += script.arguments
    sp.check_call(args=command)


def test_split(script):  # expect: thread-unsafe-cuda-gdb
    sp.run(shlex.split("{} -x {}".format(GDB, script)))


def test_joined():  # expect: thread-unsafe-cuda-gdb
    os.popen(" ".join(COMMAND))


def test_looked_up():  # expect: thread-unsafe-cuda-gdb
    sp.Popen((find_nvidia_binary_utility("cuda-gdb"), "--batch"))


async def test_asyncio():  # expect: thread-unsafe-cuda-gdb
    await asyncio.create_subprocess_exec("cuda-gdb.exe", "--batch")


def test_pexpect():  # expect: thread-unsafe-cuda-gdb
    pexpect.spawn("bash -c 'env A=1 cuda-gdb -q'")


def test_spawn():  # expect: thread-unsafe-cuda-gdb
    os.spawnlp(os.P_WAIT, "cuda-gdb", "cuda-gdb")


def test_other_programs(program):
    sp.run(["cuda-gdbserver"])
    sp.run([program, "cuda-gdb"])
    sp.run("ls cuda-gdb", shell=True)


@pools.serial
def test_marked_by_a_decorator():
    sp.run(COMMAND)


def test_serialised_through_a_fixture(quiet):
    sp.run(COMMAND)


def test_serialised_by_a_listed_function():
    acme.reset()
    sp.run(COMMAND)


class TestInherits(pools.DebuggerChecks):  # expect: thread-unsafe-cuda-gdb
    pass


@pytest.mark.thread_unsafe
class TestInheritsSafely(pools.DebuggerChecks):
    class TestNested:
        def test_it(self):
            sp.run(COMMAND)


class Mixin:
    @pytest.mark.thread_unsafe
    def test_it(self):
        sp.run(COMMAND)


class TestOverrides(Mixin):
    def test_it(self):  # expect: thread-unsafe-cuda-gdb
        super().test_it()


class NotCollected:  # expect: uncollected-class
    def test_it(self):
        sp.run(COMMAND)


class Legacy(unittest.TestCase):
    def test_it(self):  # expect: thread-unsafe-call
        os.chdir("..")


def test_write_to_a_helpers_state():  # expect: thread-unsafe-write
    pools.BARE["mode"] = 1


def set_mode(environment):
    environment["MODE"] = "1"


def test_write_through_a_helper():  # expect: thread-unsafe-write
    set_mode(os.environ)


def test_write_to_a_copy():
    set_mode(dict(os.environ))


def test_named_as_the_executable():  # expect: thread-unsafe-cuda-gdb
    sp.run(["debugger", "--batch"], executable="cuda-gdb")
