"""Values that get to their sites by ways that no search for words would follow."""

import os
import subprocess

import somewhere
from helpers import Box, Client, through_a_method


def test_split_word():  # expect: thread-unsafe-cuda-gdb
    subprocess.run(["cuda-" "g" + "db", "--batch"])


def test_stored_in_an_unseen_object():
    holder = somewhere.Holder()
    holder.table = os.environ
    holder.table["FLAG"] = "1"  # expect: leaked-environment


def test_computed_attribute():
    box = Box()
    setattr(box, "val" + "ue", os.environ)
    box.value["FLAG"] = "1"  # expect: leaked-environment


class Source:
    def fetch(self):
        return os.environ


def test_method_of_another_module():
    through_a_method(Source())  # expect: leaked-environment


def test_private_method():
    client = Client()
    client._store(os.environ)
    client.enable()  # expect: leaked-environment
