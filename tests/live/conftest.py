import os

import pytest

LOCAL_MODEL = "smollm2"
HOSTED_MODELS = {"OPENAI": "gpt-4.1-mini", "ANTHROPIC": "claude-haiku-4-5"}


@pytest.fixture(autouse=True)
def _no_provider_settings(request):
    """Unlike all other tests, these use the environment's keys and addresses when they are asked to go live."""
    if request.config.getoption("wiretest") == "replay":
        request.getfixturevalue("_no_provider_settings")


@pytest.fixture
def model_of(request):
    def model_of(provider):
        if request.config.getoption("wiretest") != "live":
            return LOCAL_MODEL
        if f"{provider}_API_KEY" not in os.environ:
            pytest.skip(f"{provider}_API_KEY is not set")
        return os.environ.get(f"{provider}_MODEL", HOSTED_MODELS[provider])

    return model_of
