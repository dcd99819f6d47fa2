from contextvars import ContextVar

from backends import Backend
from events import bus

HANDLERS = {}
TENANT = ContextVar("tenant")
_zone = "UTC"


class Settings:
    debug = False
    size = 1


settings = Settings()


class Till:
    current = None

    @classmethod
    def install(cls, till):
        cls.current = till


class Server:
    def start(self):
        return self

    def stop(self): ...


class Connection:
    def with_timeout(self, seconds):
        return self

    def cursor(self):
        return Cursor()


class Cursor: ...


def connect():
    return Connection()


def set_zone(zone):
    global _zone
    old, _zone = _zone, zone
    return old


def set_tenant(name):
    return TENANT.set(name)


def subscribe(listener):
    return bus.on(listener)


def use_backend(name):
    return Backend(name)


def register(name):
    HANDLERS[name] = print


def unregister(name):
    del HANDLERS[name]
