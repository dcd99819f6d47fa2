import copy
import dataclasses
import threading

import pytest
from cuda.bindings import driver
from cuda.core import DeviceMemoryResource as Pool
from cuda.core import DeviceMemoryResourceOptions as Options
from support.pools import NOTHING, SIZE


def test_dict_operations(dev, unknown):
    base = {"ipc_enabled": True}
    Pool(dev, {**base})  # expect: uncapped-pool
    Pool(dev, {**base, "max_size": SIZE})
    Pool(dev, base | {"max_size": 0})  # expect: zero-max-size
    Pool(dev, dict(base, max_size=SIZE))
    Pool(dev, {**base, **unknown})
    Pool(dev, {"max_size": 0, **unknown})
    Pool(dev, Options(**base))  # expect: uncapped-pool
    base.update(max_size=SIZE)
    Pool(dev, base)
    del base["max_size"]
    Pool(dev, base)  # expect: uncapped-pool


def test_unknown_key(dev, key):
    options = {}
    options[key] = SIZE
    Pool(dev, options)


def test_aliases_share_an_object(dev):
    first = second = {}
    other = first.copy()
    second["max_size"] = SIZE
    Pool(dev, first)
    Pool(dev, other)  # expect: uncapped-pool


def test_copies(dev):
    bare = Options()
    Pool(dev, dataclasses.replace(bare, max_size=SIZE))
    Pool(dev, copy.copy(bare))  # expect: uncapped-pool
    setattr(bare, "max_size", SIZE)
    Pool(dev, bare)


def test_one_object_makes_two_pools(dev):
    options = Options()
    print(options)
    Pool(dev, options)  # expect: uncapped-pool
    Pool(dev, options)  # expect: uncapped-pool


def test_constants(dev, n):
    Pool(dev, {"max_size": NOTHING})  # expect: zero-max-size
    Pool(dev, {"max_size": False})  # expect: zero-max-size
    Pool(dev, {"max_size": SIZE // (2 * SIZE)})  # expect: zero-max-size
    Pool(dev, {"max_size": NOTHING or SIZE})
    Pool(dev, {"max_size": n * SIZE})
    Pool(dev, {"max_size": SIZE if n else 0})  # expect: zero-max-size
    Pool(dev, {"max_size": 0 if SIZE < 0 else SIZE})
    Pool(dev, {"max_size": None})


def test_the_same_condition_twice(dev, small):
    options = {}
    if small:
        options["max_size"] = SIZE
    if small:
        Pool(dev, options)
    if not small:
        Pool(dev, options)  # expect: uncapped-pool


def test_a_branch_rules_a_value_out(dev, small):
    size = SIZE if small.any() else 0
    if size > 0:
        Pool(dev, {"max_size": size})


def test_membership(dev, small):
    options = {"max_size": 1} if small else {}
    if "max_size" not in options:
        options["max_size"] = SIZE
    Pool(dev, options)


def test_every_branch(dev, mode):
    options = {}
    if mode == "a":
        options["max_size"] = 1
    elif mode == "b":
        pytest.skip("no")
    elif mode == "c":
        raise ValueError
    else:
        options["max_size"] = 2
    Pool(dev, options)


def test_match(dev, mode):
    options = {}
    match mode:
        case "small":
            options["max_size"] = 1
        case _:
            options["max_size"] = SIZE
    Pool(dev, options)


def test_loops(dev, sizes):
    for size in (SIZE, 0):
        Pool(dev, {"max_size": size})  # expect: zero-max-size
    for size in (0, SIZE):
        if size == 0:
            continue
        Pool(dev, {"max_size": size})
    total = 0
    for size in sizes:
        total += size
    Pool(dev, {"max_size": total})


def test_loop_over_pairs(dev):
    for kind, fields in [(Pool, {"max_size": 1}), (print, {})]:
        kind(dev, fields)


def test_try(dev, risky):
    options = {}
    try:
        options["max_size"] = SIZE
        risky()
    except OSError:
        Pool(dev, options)
    late = {}
    try:
        late["max_size"] = risky()
    except OSError:
        pass
    finally:
        risky()
    Pool(dev, late)  # expect: uncapped-pool


def test_code_after_a_raises_block(dev):
    with pytest.raises(ValueError):
        raise ValueError
    Pool(dev, {})  # expect: uncapped-pool


def test_dead_code(dev):
    return
    Pool(dev, {})


def test_walrus_and_unpacking(dev):
    if (options := {"ipc_enabled": True}) is not None:
        Pool(dev, options)  # expect: uncapped-pool
    first, second = {}, {"max_size": 1}
    Pool(dev, second)
    Pool(*(dev, first))  # expect: uncapped-pool


def test_capped_in_a_callback():
    props = driver.CUmemPoolProps()

    def cap():
        props.maxSize = SIZE

    worker = threading.Thread(target=cap)
    worker.start()
    worker.join()
    driver.cuMemPoolCreate(props)


def test_allocation_type_that_may_be_managed(kind):
    props = driver.CUmemPoolProps()
    props.allocType = kind
    driver.cuMemPoolCreate(props)


def test_options_from_unseen_code(dev, build):
    Pool(dev, build())


def test_inline_options_that_reach_no_pool(dev):
    found = [Options()]
    found.append(Options())
    pytest.param(Options())
    copy.deepcopy(Options())


def test_inline_by_keyword(factory):
    factory.create(options=Options(ipc_enabled=True))  # expect: uncapped-pool
    factory.create(options=Options(max_size=0))  # expect: zero-max-size


async def test_async(dev):
    async with dev.lock:
        await dev.run(lambda: Pool(dev, {}))  # expect: uncapped-pool


def capped_on_most_returns(mode):
    options = {"max_size": 1}
    if mode.first:
        return options
    del options["max_size"]
    if mode.second:
        return options
    options["max_size"] = 2
    return options


def capped_on_every_return(mode, options):
    if mode.first:
        options["max_size"] = 1
        return
    options["max_size"] = 2
    if mode.second:
        return
    options["max_size"] = 3


def test_several_returns(dev, mode):
    options = {}
    capped_on_every_return(mode, options)
    Pool(dev, options)
    Pool(dev, capped_on_most_returns(mode))  # expect: uncapped-pool
