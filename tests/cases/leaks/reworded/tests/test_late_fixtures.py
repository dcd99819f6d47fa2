import os


def test_a_plugins_fixture_may_restore(request):
    request.getfixturevalue("sandbox")
    os.environ["HOME"] = "/nowhere"


def test_it_comes_too_late(request):
    os.environ["HOME"] = "/nowhere"  # expect: leaked-environment
    request.getfixturevalue("tmp_path")
