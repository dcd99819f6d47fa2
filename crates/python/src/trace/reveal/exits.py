import contextlib

from library import risky


def test_return_passes_through_finally():
    state = "before"
    try:
        state = "returning"
        return
    finally:
        reveal(state)  # "returning"
    reveal(state)  # never


def test_any_call_may_raise():
    state = 1
    try:
        risky()
        state = 2
        risky()
        state = 3
    except ValueError:
        reveal(state)  # 1 | 2


def test_break_passes_through_exit():
    log = []

    @contextlib.contextmanager
    def noting():
        try:
            yield
        finally:
            log.append("left")

    for _ in [1]:
        with noting():
            break
    reveal(log)  # ["left"]


def test_a_generator_runs_only_when_iterated():
    def unused():
        reveal(1)  # never
        yield

    def used():
        reveal(2)  # 2
        yield

    unused()
    for _ in used():
        pass


async def test_a_coroutine_runs_only_when_awaited():
    async def work(n):
        reveal(n)  # 2

    work(1)
    await work(2)


def test_a_callback_that_is_registered_on_one_path():
    state = {"closed": False}
    with contextlib.ExitStack() as stack:
        if risky():
            stack.callback(state.update, closed=True)
    reveal(state["closed"])  # False | True
