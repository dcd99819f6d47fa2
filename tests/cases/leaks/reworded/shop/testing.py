import os
import unittest


class InFolder(unittest.TestCase):
    def setUp(self):
        self.start = os.getcwd()

    def tearDown(self):
        os.chdir(self.start)
