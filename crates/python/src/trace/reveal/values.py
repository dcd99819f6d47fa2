import os.path as paths
from functools import partial

from library import flag, make

SIZE = 2 * 1024


def double(n, extra=0):
    return 2 * n + extra


def test_constants():
    reveal(SIZE + 1)  # 2049
    reveal(f"{SIZE}-{make()}")  # "2048-{?}"
    reveal(paths.join)  # os.path.join
    reveal(make(1))  # library.make()


def test_identity_is_not_equality():
    zero = 0
    reveal(zero is False)  # False
    reveal(zero == False)  # True


def test_helpers():
    reveal(double(2))  # 4
    reveal(partial(double, extra=1)(3))  # 7


def test_one_condition_is_asked_once():
    choice = flag()
    size = 1 if choice else 2
    reveal(size)  # 1 | 2
    if choice:
        reveal(size)  # 1


def test_a_total_is_unknown_after_a_loop_of_unknown_length():
    total = 0
    for size in make():
        total += size
    reveal(total)  # ?


def test_floats():
    reveal(1_0.5)  # 10.5
    reveal((0.0 == 0, 0.5 == 0, 0.0 is False, not 0.0, 0.5 is None))  # (True, False, False, True, False)
    reveal(1.5j)  # ?


class Listener:
    def __init__(self):
        self.is_open = True
        self.count = 0

    def notify(self):
        self.count_up()

    def count_up(self):
        self.count += 1

    def give_away(self):
        make(self.is_given_away)

    def is_given_away(self):
        make(self)


def test_a_bound_method_exposes_only_what_it_names():
    listener = Listener()
    make(listener.notify)
    reveal(listener.is_open)  # True
    reveal(listener.count == 0)  # ?
    listener.give_away()
    reveal(listener.is_open == True)  # ?
