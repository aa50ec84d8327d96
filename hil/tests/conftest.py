import pytest


@pytest.fixture
def real_port(request):
    return request.config.getoption("--port")
