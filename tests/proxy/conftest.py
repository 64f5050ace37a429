import pytest

from wiretest.providers.table import PROVIDERS
from wiretest.proxy.forwarding import Forwarder


@pytest.fixture(autouse=True)
def _no_base_urls(monkeypatch):
    for provider in PROVIDERS.values():
        for name in provider.variables:
            monkeypatch.delenv(name, raising=False)


@pytest.fixture(autouse=True)
def _nothing_leaves(monkeypatch):
    """Even if a guard under test is broken, no request goes to a default upstream or to the outside."""
    forward = Forwarder.forward

    def forward_to_test_servers(forwarder, request, *rest):
        assert request.host == "127.0.0.1"
        assert not request.url.startswith(PROVIDERS["ollama"].url)
        forward(forwarder, request, *rest)

    monkeypatch.setattr(Forwarder, "forward", forward_to_test_servers)
