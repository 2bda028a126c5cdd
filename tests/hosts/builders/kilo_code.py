from acr_hook.hosts.kilo_code.adapter import HOST
from tests.hosts.builders import roo_code

LACKS = roo_code.LACKS


def save(session):
    return roo_code.save(session, HOST)
