class Session:
    pass


class Store:
    def __init__(self):
        self._kept = Session()

    @property
    def session(self):
        return Session()

    @property
    def kept(self):
        return self._kept


store = Store()


OPEN = {}
TABLES = [OPEN]


def forget_all():
    for table in TABLES:
        table.clear()
