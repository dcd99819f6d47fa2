import contextlib

import pytest
from cuda.bindings import nvrtc
from cuda.core import Device, ManagedMemoryResource, ManagedMemoryResourceOptions, Program
from support import pools

HAS_ACCESS = Device().properties.concurrent_managed_access
needs_access = pytest.mark.skipif(not HAS_ACCESS, reason="needs it")
KERNEL = "__global__ void k() {\n__nanosleep(%d);\n}"


def helper_is_left_to_its_callers():
    return ManagedMemoryResource()


def test_through_helpers(managed_pool):
    helper_is_left_to_its_callers()  # expect: missing-mcdm-xfail
    pools.managed()  # expect: missing-mcdm-xfail
    pools.managed(ManagedMemoryResourceOptions())


def test_unknown_options(options_from_a_plugin, arguments):
    ManagedMemoryResource(options_from_a_plugin)
    ManagedMemoryResource(*arguments)


@needs_access
def test_skip_mark():
    ManagedMemoryResource()


@pytest.mark.skipif(HAS_ACCESS, reason="the wrong way round")
def test_wrong_skip_mark():
    ManagedMemoryResource()  # expect: missing-mcdm-xfail


def test_return(dev):
    supported = getattr(dev.properties, "concurrent_managed_access", False)
    if not supported:
        return
    ManagedMemoryResource()


def test_else_branch(dev):
    if dev.properties.concurrent_managed_access:
        pass
    else:
        ManagedMemoryResource()  # expect: missing-mcdm-xfail


def test_skip_on_something_else(dev):
    if not dev.properties.memory_pools_supported:
        pytest.skip("no pools")
    ManagedMemoryResource()  # expect: missing-mcdm-xfail


def test_skip_that_may_not_happen(dev, strict):
    if strict and not dev.properties.concurrent_managed_access:
        pytest.skip("sometimes")
    ManagedMemoryResource()  # expect: missing-mcdm-xfail


def test_context_managers():
    with pools.Tolerant():
        ManagedMemoryResource()
    guard = pools.tolerant()
    with guard:
        helper_is_left_to_its_callers()
    with contextlib.nullcontext():
        ManagedMemoryResource()  # expect: missing-mcdm-xfail


@pools.tolerant()
def test_context_manager_as_a_decorator():
    ManagedMemoryResource()


def test_only_the_try_body_is_guarded():
    try:
        Device()
    except RuntimeError:
        pytest.xfail("no device")
    else:
        ManagedMemoryResource()  # expect: missing-mcdm-xfail


def test_mark_added_at_run_time(request):
    request.applymarker(pytest.mark.xfail(reason="MCDM"))
    ManagedMemoryResource()


@pytest.mark.parametrize("n", [pytest.param(1, marks=pytest.mark.xfail), 2])
def test_one_case_is_not_marked(n):  # expect: unused-parametrize
    ManagedMemoryResource()  # expect: missing-mcdm-xfail


class TestAutouse:
    @pytest.fixture(autouse=True)
    def _needs_access(self, dev):
        if not dev.properties.concurrent_managed_access:
            pytest.skip("needs it")

    def test_it(self):
        ManagedMemoryResource()


@pytest.fixture
def sleeper():
    return Program(KERNEL % 5, code_type="c++")


def test_kernel_in_a_fixture(sleeper):  # expect: unguarded-nanosleep
    assert sleeper


@pytest.mark.skipif(int(Device().arch) < 70, reason="sm70")
def test_kernel_in_a_fixture_is_skipped(sleeper):
    assert sleeper


def is_volta(dev):
    major, _ = dev.compute_capability
    if major < 7:
        return False
    return True


def test_skipped_through_a_predicate(dev):
    if not is_volta(dev):
        pytest.skip("sm70")
    nvrtc.nvrtcCreateProgram((KERNEL % 5).encode(), b"k.cu", 0, [], [])


def test_reads_the_capability_but_never_skips(dev):
    flag = "-new" if is_volta(dev) else "-old"
    nvrtc.nvrtcCreateProgram((KERNEL % 5).encode(), flag, 0, [], [])  # expect: unguarded-nanosleep


def test_only_in_a_comment():
    Program("// no __nanosleep(1) here\n__global__ void k() {}", code_type="c++")
