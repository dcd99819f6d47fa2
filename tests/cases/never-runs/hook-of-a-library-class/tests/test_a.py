from shop.model import Model


class Spare(Model):
    layers = 2


class ModelChecks(Model):  # expect: uncollected-class
    def test_layers(self):
        assert self.layers == 2
