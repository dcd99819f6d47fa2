def send():
    return 1


def run():
    return send()


def update(db):
    return db.save()


class Till:
    def insert(self, db, coin):
        return db.save(coin)


TILL = Till()
HANDLERS = {}
client = None
PLUGINS = list()
