import pytest

from tests.support.chat import echo
from tests.support.server import Server
from wiretest import Session


@pytest.fixture
def record(tmp_path):
    """Records what `run` sends to a server's URL, and gives the cassette."""

    def record(run, respond=echo, **options):
        with Server(respond) as server, Session(tmp_path / "c.json", "record", **options):
            run(server.url)
        return tmp_path / "c.json"

    return record
