class Log:
    def at_level(self, level):
        self.level = level
