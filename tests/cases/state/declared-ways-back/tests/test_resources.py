import sqlite3

import pools
import shop


def test_what_started_it_is_stopped():
    server = shop.Server()
    server.start()
    server.stop()


def test_another_is_stopped():
    shop.Server().start()  # expect: unclosed-resource
    shop.Server().stop()


def test_a_method_gives_it_back():
    connection = shop.connect()
    connection.with_timeout(1).close()


def test_only_a_part_is_closed():
    connection = shop.connect()  # expect: unclosed-resource
    connection.cursor().close()


def test_it_is_closed_through_the_only_part_that_was_kept():
    cursor = sqlite3.connect(":memory:").cursor()
    cursor.connection.close()


def test_a_reset_closes_all():
    shop.connect()
    pools.close_all()
