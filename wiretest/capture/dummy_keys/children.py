"""Dummies that take the place of real credentials in a child process, which no socket guard holds back."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from wiretest.capture.dummy_keys.tokens import DUMMY_KEY
from wiretest.capture.dummy_keys.variables import DUMMY_ENVIRONMENT
from wiretest.providers.table import Provider

_AWS_HOST = re.compile(r"amazonaws\.com|\.api\.aws")
_AWS_KEYS = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")
_GOOGLE_FILE = "GOOGLE_APPLICATION_CREDENTIALS"


def dummy_keys(provider: Provider, own: Mapping[str, str]) -> dict[str, str]:
    """Give one provider's dummies, so that an SDK which ignores its base URL spends no money."""
    dummies = {name: DUMMY_ENVIRONMENT.get(name, DUMMY_KEY) for name in provider.keys}
    return dummies | {name: DUMMY_KEY for name in provider.other_keys if own.get(name)}


def dummy_accounts(own: Mapping[str, str], google_file: Path) -> dict[str, str]:
    """Give what replaces the ways to sign in to a cloud that are no provider's key."""
    dummies = {name: DUMMY_KEY for name in ("AWS_SESSION_TOKEN", "AWS_SECURITY_TOKEN") if own.get(name)}
    if own.get("AWS_PROFILE"):  # The SDK for JavaScript prefers a profile to keys.
        profiles = Path(__file__).with_name("dummy_aws_credentials.ini")
        dummies |= {"AWS_PROFILE": "wiretest-dummy", "AWS_SHARED_CREDENTIALS_FILE": str(profiles)}
    return dummies | {_GOOGLE_FILE: str(google_file)}


def accounts_in_use(passthrough: Sequence[str]) -> set[str]:
    """Name the variables of each cloud that has a host in `passthrough`. A child's tools need the real account."""
    names: set[str] = set()
    if any(map(_AWS_HOST.search, passthrough)):
        names |= {*_AWS_KEYS, "AWS_SESSION_TOKEN", "AWS_SECURITY_TOKEN", "AWS_PROFILE", "AWS_SHARED_CREDENTIALS_FILE"}
    if any("googleapis.com" in entry for entry in passthrough):
        names.add(_GOOGLE_FILE)
    return names


def google_credentials(token_url: str) -> str:
    """Write a credentials file of a type that names its own token server. The usual type always asks Google."""
    secrets = dict.fromkeys(("client_id", "client_secret", "refresh_token"), DUMMY_KEY)
    return json.dumps({"type": "external_account_authorized_user", "token_url": token_url, **secrets})
