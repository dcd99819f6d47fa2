class Model:
    def test_step(self, b):
        self.log(b)
