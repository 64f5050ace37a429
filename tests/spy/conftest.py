import pytest

from wiretest import Session


@pytest.fixture
def wiretest():
    """A plain session, so that the losses which these tests plant stay out of the run's summary."""
    with Session(allow="image-as-text") as session:
        yield session
