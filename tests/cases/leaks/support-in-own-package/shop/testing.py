import unittest


class Case(unittest.TestCase):
    def tearDown(self):
        self.patcher.stop()
        self.clean()

    def clean(self):
        pass
