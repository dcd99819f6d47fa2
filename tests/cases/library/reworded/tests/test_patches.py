from shop import mail
from shop.orders import Desk


def test_the_module_is_handed_on(monkeypatch):
    monkeypatch.setattr(mail, "send", lambda: "sent")
    assert Desk(mail).confirm() == "sent"


def test_the_target_as_a_keyword(mocker):
    mocker.patch(target="shop.mail.send")  # expect: ineffective-patch
    assert Desk(None).remind()
