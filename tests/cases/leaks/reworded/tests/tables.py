class Store:
    @property
    def session(self):
        return dict()


HANDLERS = {}
store = Store()
