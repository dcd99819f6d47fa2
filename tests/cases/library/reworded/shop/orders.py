from shop.mail import send


class Desk:
    def __init__(self, post):
        self.post = post

    def confirm(self):
        return self.post.send()

    def remind(self):
        return send()
