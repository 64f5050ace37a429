import os

import pytest
from hypothesis import settings

from tests.support.loopback import BASE_URLS, refuse_other_hosts
from tests.support.project import project, pytester  # noqa: F401 - fixtures

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=100)
settings.load_profile("seeded")

PROVIDER_PREFIXES = ("ANTHROPIC_", "AWS_", "AZURE_", "CO_", "COHERE_", "GEMINI_", "GOOGLE_", "OLLAMA_", "OPENAI_")


def pytest_configure(config):
    if config.getoption("wiretest") == "replay":
        refuse_other_hosts()


@pytest.fixture(autouse=True)
def _no_provider_settings(monkeypatch):
    for name in list(os.environ):
        if name.startswith(PROVIDER_PREFIXES) or name.endswith("_API_KEY"):
            monkeypatch.delenv(name)
    for name, url in BASE_URLS.items():
        monkeypatch.setenv(name, url)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("NO_GCE_CHECK", "true")
