import os

import base


class TestCart(base.Base):
    def setUp(self):
        super().setUp()

    def test_own(self):
        assert os.name
