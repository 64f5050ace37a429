"""Supplies dummy settings that let every SDK build a client and sign a request with no account."""

import os
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from types import MappingProxyType
from typing import Any

from wiretest.capture.dummy_keys.tokens import DUMMY_AWS_KEY_ID, DUMMY_KEY
from wiretest.capture.locks import fork_safe_lock
from wiretest.capture.patching import Patch
from wiretest.providers.table import PROVIDERS, KeySet

_KEY_SETS = [keys for row in PROVIDERS.values() for keys in row.key_sets or [KeySet(row.keys)] if keys.names]
_OTHER_DUMMIES = {"AWS_ACCESS_KEY_ID": DUMMY_AWS_KEY_ID}

# Each row is supplied whole or not at all, as a `KeySet` is. The second column has further names that stand for it.
_SETTINGS: list[tuple[dict[str, str], tuple[str, ...]]] = [
    *(({name: _OTHER_DUMMIES.get(name, DUMMY_KEY) for name in keys.names}, keys.unless) for keys in _KEY_SETS),
    ({"AWS_DEFAULT_REGION": "us-east-1", "AWS_REGION": "us-east-1"}, ()),
    ({"GOOGLE_APPLICATION_CREDENTIALS": str(Path(__file__).with_name("dummy_google_credentials.json"))}, ()),
    ({"GOOGLE_CLOUD_PROJECT": "wiretest-dummy"}, ("GCLOUD_PROJECT",)),
    ({"ANTHROPIC_VERTEX_PROJECT_ID": "wiretest-dummy"}, ()),
    ({"ANTHROPIC_AWS_WORKSPACE_ID": "wiretest-dummy"}, ()),
    ({"ANTHROPIC_GOOGLE_CLOUD_WORKSPACE_ID": "wiretest-dummy"}, ()),
    ({"CLOUD_ML_REGION": "global"}, ()),
    # These keep SDKs from probing metadata addresses.
    ({"AWS_EC2_METADATA_DISABLED": "true"}, ()),
    ({"NO_GCE_CHECK": "true"}, ()),
]

DUMMY_ENVIRONMENT: Mapping[str, str] = MappingProxyType(
    {name: value for row, _ in _SETTINGS for name, value in row.items()}
)


def missing_settings(environment: Iterable[str]) -> dict[str, str]:
    """The part of `DUMMY_ENVIRONMENT` that can be added without changing anything that is set."""
    names = set(environment)
    missing: dict[str, str] = {}
    for row, others in _SETTINGS:
        if names.isdisjoint(row) and names.isdisjoint(others):
            missing.update(row)
    return missing


_lock = fork_safe_lock()
_started: set["DummyCredentials"] = set()
_supplied: dict[str, str] = {}
_displaced: dict[str, str] = {}


class DummyCredentials:
    """Puts the dummies in the environment, where they stay until the last of several has stopped."""

    def start(self) -> None:
        with _lock:
            _started.add(self)
            os.environ.update(missing := missing_settings(os.environ))
            _supplied.update(missing)

    def stop(self) -> None:
        with _lock:
            if self not in _started:
                return
            _started.discard(self)
            if _started:
                return
            _displaced.update(_take_back(_supplied))
            _supplied.clear()
            _forget_cached_dummies()


def remove_restored_dummies() -> None:
    """Unset the dummies that a monkeypatch put back when it was undone after `stop`. Call after a test's teardown."""
    with _lock:
        if not _started:
            _take_back(_displaced)
            _displaced.clear()


def _take_back(added: dict[str, str]) -> dict[str, str]:
    """Unset the variables, but leave and return those that someone has changed since."""
    changed = {name: value for name, value in added.items() if os.environ.get(name) != value}
    for name in added.keys() - changed.keys():
        del os.environ[name]
    return changed


def _forget_cached_dummies() -> None:
    """Reset the SDKs' default clients, which read the environment once. A later test may be recording."""
    session = getattr(getattr(sys.modules.get("boto3"), "DEFAULT_SESSION", None), "_session", None)
    credentials = getattr(session, "_credentials", None)
    if session and getattr(credentials, "method", "") == "env" and vars(credentials).get("secret_key") == DUMMY_KEY:
        session._credentials = None
    openai: Any = sys.modules.get("openai")
    if getattr(openai, "api_key", None) == DUMMY_KEY:
        openai.api_key = openai._client = None


def _wrap_has_openai_key(original: Any, _: Any) -> Any:
    return lambda: os.environ.get("OPENAI_API_KEY") != DUMMY_KEY and original()


def _wrap_has_azure_key(original: Any, openai: Any) -> Any:
    return lambda: (os.environ.get("AZURE_OPENAI_API_KEY") != DUMMY_KEY or bool(openai.azure_endpoint)) and original()


# openai's default client chooses its service by the keys that are set, and refuses to choose between two.
PATCHES = [
    Patch("openai", "_has_openai_credentials", _wrap_has_openai_key),
    Patch("openai", "_has_azure_credentials", _wrap_has_azure_key),
]
