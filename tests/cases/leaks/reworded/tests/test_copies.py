import os
import sys
import time
import unittest
from time import sleep as real_sleep
from unittest.mock import Mock, patch

import shop
from shop.testing import InFolder

REAL_SEND = shop.send


def test_a_slice_is_a_copy():
    saved = sys.path[:]
    sys.path.insert(0, "plugins")
    try:
        assert shop.run()
    finally:
        sys.path[:] = saved


def test_a_spread_is_a_copy():
    saved = [*sys.path]
    sys.path += ["plugins"]
    try:
        assert shop.run()
    finally:
        sys.path[:] = saved


def test_part_of_the_list():
    saved = sys.argv[1:]
    sys.argv[1:] = ["--help"]
    try:
        assert shop.run()
    finally:
        sys.argv[1:] = saved


def test_the_entry_is_cut_off():
    sys.path.insert(0, "plugins")
    try:
        assert shop.run()
    finally:
        sys.path = sys.path[1:]


def test_the_entry_leaves_the_new_list():
    sys.path = ["plugins"] + sys.path
    try:
        assert shop.run()
    finally:
        sys.path.remove("plugins")


def test_added_for_good():
    sys.path += ["plugins"]  # expect: leaked-process-state
    assert shop.run()


def test_an_alias_is_no_copy():
    saved = sys.path
    sys.path.insert(0, "plugins")  # expect: leaked-process-state
    try:
        assert shop.run()
    finally:
        sys.path = saved


def test_an_alias_undoes_a_replacement():
    saved = sys.argv
    sys.argv = ["shop"]
    try:
        assert shop.run()
    finally:
        sys.argv = saved


def test_the_module_saved_them():
    time.sleep = Mock()
    shop.send = Mock()
    try:
        assert shop.run()
    finally:
        time.sleep = real_sleep
        shop.send = REAL_SEND


def test_attributes_are_entries():
    with patch.dict(vars(shop)):
        shop.send = Mock()
    with patch.dict(shop.__dict__):
        shop.run = Mock()


class FakeSender:
    def __call__(self):
        return 2


def test_a_fake_of_its_own():
    shop.send = FakeSender()  # expect: leaked-mock
    assert shop.run() == 2


class TestOverride(InFolder):
    def tearDown(self):
        print("done")

    def test_moves(self):
        os.chdir("/")  # expect: leaked-process-state


class TestExtension(InFolder):
    def tearDown(self):
        super().tearDown()

    def test_moves(self):
        os.chdir("/")


class TestArguments(unittest.TestCase):
    def setUp(self):
        self.arguments = sys.argv[1:]
        sys.argv[1:] = ["--dry-run"]

    def tearDown(self):
        sys.argv[1:] = self.arguments

    def test_reads_them(self):
        assert shop.run()
