from tests.lenses.conftest import me, shared_server  # noqa: F401
