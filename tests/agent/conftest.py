import pytest

from grade_services import serving


@pytest.fixture
def service():
    with serving() as running:
        yield running
