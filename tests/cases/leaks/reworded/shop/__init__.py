def send():
    return 1


def run():
    return send()
