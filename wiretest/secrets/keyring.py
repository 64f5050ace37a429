"""The credentials that one session has seen. It holds no body, so it can outlive the session and clean its reports."""

import os
import re
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable
from weakref import WeakMethod

from wiretest.conversation.http import Request
from wiretest.secrets import detection
from wiretest.secrets.guessing import is_random
from wiretest.secrets.known_secrets import KnownSecrets
from wiretest.secrets.log_secrets import scrub_logs
from wiretest.secrets.text_secrets import find_in_text

_SHORTEST_NAMED = 4
_MOST_UNREAD = 512

# Bounded, since nothing takes them where there is no pytest.
_RECENT: "deque[Keyring]" = deque(maxlen=256)


def recent() -> list["Keyring"]:
    """The keyrings that were made or used since `forget_recent`. Under pytest, those of the running test."""
    return list(_RECENT)


def forget_recent(still_open: Iterable["Keyring"]) -> None:
    while _RECENT:
        _RECENT.popleft().is_listed = False
    for keyring in still_open:
        keyring._list()


def _is_under_pytest() -> bool:
    return bool(getattr(sys.modules.get("wiretest.plugin"), "RUNNING", None))


def _without_recent_secrets(text: str) -> str:
    for keyring in recent() if _is_under_pytest() else ():
        keyring.catch_up(bodies=True)
        text = keyring.remove_from(text)
    return text


class Keyring:
    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self._given = [entry for entry in secrets if entry]
        self._names = [entry.removeprefix("name:") for entry in self._given if not entry.startswith("value:")]
        self.named = frozenset(map(detection.plain_name, self._names))
        self.known = KnownSecrets(self.named)
        self.lock = threading.RLock()
        self.stand_ins: set[str] = set()
        """Values that were in a credential's place and are none: dummies, and ordinary values."""
        self.read_bodies: WeakMethod[Callable[[], None]] | None = None
        """Has the scrubber, while it lives, add what the bodies hold."""
        self._environment: dict[str, str] | None = None
        self._unread_headers: set[tuple[str, str]] = set()
        self._unread_urls: set[str] = set()
        self._list()
        if _is_under_pytest():
            scrub_logs(_without_recent_secrets)

    def note(self, request: Request) -> None:
        """Keep a request's headers and URL, to be read when they are needed."""
        if not self.is_listed:  # A wider fixture can make a session that a later test opens.
            self._list()
        self._unread_headers.update(request.headers.items())
        if request.query or "@" in request.url:
            self._unread_urls.add(request.url)
        if len(self._unread_headers) + len(self._unread_urls) > _MOST_UNREAD:
            self._read_requests()

    def catch_up(self, *, bodies: bool = False) -> None:
        with self.lock:
            if bodies and self.read_bodies and (read := self.read_bodies()):
                read()
            self.learn_environment()
            self._read_requests()

    def learn_environment(self) -> None:
        with self.lock:
            if (environment := os.environ.copy()) == self._environment:
                return
            self._environment = environment
            for name, value in environment.items():
                if found := detection.in_variable(name, value):
                    self._add(found, f"the variable {name}")
            for name in self._names:
                if len(value := environment.get(name, "").strip()) >= _SHORTEST_NAMED:
                    self.known.add(value, f"the variable {name}")
            for entry in self._given:
                if not entry.startswith("name:") and entry not in environment:
                    may_be_name = bool(re.fullmatch(r"[A-Za-z_-]+\d?", entry))
                    self.known.add(entry.removeprefix("value:"), "the `secrets` setting", may_be_name=may_be_name)

    def learn_headers(self, headers: Iterable[tuple[str, str]], *, echoed: bool = False) -> None:
        for name, value in headers:
            self._add(detection.in_header(name, value, self.named, echoed=echoed), f"the header {name}")

    def learn_login(self, body: bytes) -> None:
        """Add the credentials that a body gives away, and remember nothing else of it."""
        for found in find_in_text(body):
            for value in found.values:
                self.known.add(value, "a field of a request")

    def remove_from(self, text: str) -> str:
        """The text without the secrets that are known by now, and those that it gives away itself."""
        data = text.encode(errors="surrogatepass")
        with self.lock:
            clean = self.known.remove_from(data)
        return text if clean is data else clean.decode(errors="surrogatepass")

    def doubtful_sources(self) -> list[str]:
        """Where the secrets came from that could be ordinary values, since they are made of words."""
        sources = self.known.sources.items()
        return [source for value, source in sources if source and not is_random(value) and "dummy" not in value.lower()]

    def _list(self) -> None:
        self.is_listed = True
        _RECENT.append(self)

    def _read_requests(self) -> None:
        self.learn_headers(sorted(self._unread_headers))
        for url in self._unread_urls:
            self._add(((value, True) for value in detection.redact_url(url, self.named)[1]), "a request's URL")
        self._unread_headers.clear()
        self._unread_urls.clear()

    def _add(self, found: Iterable[tuple[str, bool]], source: str) -> None:
        for value, is_secret in found:
            if is_secret:
                self.known.add(value, source)
            else:
                self.stand_ins.add(value)
