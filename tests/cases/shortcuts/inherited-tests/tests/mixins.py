import os


class Prepares:
    def prepare(self):
        os.environ["MODE"] = "fast"
