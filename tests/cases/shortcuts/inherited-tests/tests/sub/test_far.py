from tests.base import Calls, FarPools
from tests.mixins import Prepares


class TestFar(FarPools):  # expect: uncapped-pool
    pass


class TestMixed(Prepares, Calls):  # expect: leaked-environment
    pass
