from django.test import TestCase


class APITestCase(TestCase):
    pass
