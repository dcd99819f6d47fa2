from library import flag


def test_comprehensions():
    reveal([n * 2 for n in (1, 2)])  # [2, 4]
    reveal({name: 0 for name in ["a"]})  # {"a": 0}


def test_append_in_a_loop():
    sizes = []
    for n in range(3):
        sizes.append(n)
    reveal(sizes)  # [0, 1, 2]


def test_zip_and_enumerate():
    for name, size in zip(["a", "b"], [1, 2]):
        reveal(size)  # 1 | 2
    for index, name in enumerate(["a"], 5):
        reveal(index)  # 5


def test_a_write_through_one_of_two_aliases():
    first, second = {"n": 0}, {"n": 0}
    either = first if flag() else second
    either["n"] = 1
    reveal(first["n"])  # 0 | 1
