class Client:
    def _store(self, table):
        self.table = table

    def enable(self):
        self.table["FLAG"] = "1"


class Box:
    def put(self, value):
        self.value = value


def through_a_method(source):
    source.fetch()["FLAG"] = "1"
