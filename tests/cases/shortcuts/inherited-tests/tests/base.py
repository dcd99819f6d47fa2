from unittest import mock


class Pools:
    def test_near_fixture(self, maker, dev):
        maker(dev, {})


class FarPools:
    def test_far_fixture(self, far_maker, dev):
        far_maker(dev, {})


class Calls:
    def test_through_self(self):
        self.prepare()

    def test_quiet(self):
        assert mock.sentinel.a is not None
