class Till:
    def __init__(self, listener):
        listener("ready")

    def open(self): ...
