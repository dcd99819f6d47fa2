import os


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


class Guard:
    def __init__(self):
        self.saved = dict(os.environ)

    def stop(self):
        os.environ.clear()
        os.environ.update(self.saved)


def make_guard():
    return Guard()
