from shop.logs import Log


def test_a_method_of_the_projects_own():
    log = Log()
    log.at_level(10)
    assert log.level == 10
