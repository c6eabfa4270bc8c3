import pytest

from tests.support.status_page import background_loop


@pytest.fixture
def background():
    with background_loop() as loop:
        yield loop
