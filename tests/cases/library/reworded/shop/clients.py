import asyncio


class Client:
    async def send(self): ...
    async def close(self): ...


class QuietClient(Client):
    def close(self): ...


class Door(Client):
    def __init__(self):
        self.close = lambda: asyncio.run(Client.close(self))
