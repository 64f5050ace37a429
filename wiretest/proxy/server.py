"""`Session.serve()`: the proxy, and the settings that lead a child process to it."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

from wiretest.capture import passthrough
from wiretest.capture.dummy_keys import children
from wiretest.capture.dummy_keys.variables import DUMMY_ENVIRONMENT, missing_settings
from wiretest.conversation.diagnostic import diagnostic
from wiretest.conversation.http import Request, port_of
from wiretest.conversation.loopback import is_loopback
from wiretest.errors import WiretestError
from wiretest.providers.table import PROVIDERS
from wiretest.proxy.acceptor import HOST, Proxy
from wiretest.proxy.gate import Gate, Served
from wiretest.proxy.upstreams import PREFIX, UNSET_DOMAIN, Upstream, Upstreams

_OWN_NAMES = (HOST, "localhost")


class Server:
    """A loopback proxy in front of a session. Start a child with `env={**os.environ, **server.env}`."""

    def __init__(self, session: Served, upstreams: Mapping[str, str], port: int = 0) -> None:
        self._session = session
        self._upstreams = Upstreams(upstreams, os.environ)
        self._proxy = Proxy(Gate(session), self._upstreams, port)
        self._closed = False
        self._folder: TemporaryDirectory[str] | None = None
        self.url = f"http://{HOST}:{self._proxy.port}"
        """A base URL for any SDK. The provider is told from the request, and is OpenAI for OpenAI's wires."""
        # What this process sends to the proxy would otherwise be captured twice.
        self._addresses = [f"{name}:{self._proxy.port}" for name in _OWN_NAMES]
        session.passthrough = [*session.passthrough, *self._addresses]

    def url_for(self, provider: str) -> str:
        """A base URL that leads to one upstream, such as `groq`."""
        if provider not in self._upstreams:
            raise WiretestError(f"there is no upstream `{provider}`; use one of {', '.join(sorted(self._upstreams))}")
        return f"{self.url}{PREFIX}{provider}{self._upstreams[provider].version}"

    @property
    def env(self) -> dict[str, str]:
        """Base URLs and dummy keys. Read it after `script(...)`, which decides whether real keys are needed."""
        offline = self._session.is_offline
        own = {name: value for name, value in os.environ.items() if value != DUMMY_ENVIRONMENT.get(name)}
        env = {"WIRETEST_URL": self.url}
        if offline:
            env |= missing_settings(own) | children.dummy_accounts(own, self._google_file())
        listed = self._session.passthrough
        kept = children.accounts_in_use(listed)
        for name, row in PROVIDERS.items():
            # No host is known for most of these, but each has the provider's name in it.
            if not row.variables and any(name in entry.lower().split(".") for entry in listed):
                kept |= {*row.keys}
            elif not row.variables and offline:
                env |= children.dummy_keys(row, own)
        for name, upstream in self._upstreams.items():
            row, host = upstream.provider, Request("GET", upstream.root).host
            if self._is_passed_through(upstream):
                kept |= {*row.keys, *row.other_keys}
                continue
            if row.url or not host.endswith(UNSET_DOMAIN):
                env |= dict.fromkeys(row.variables, self.url_for(name))
            if offline or (is_loopback(host) and own.keys().isdisjoint([*row.keys, *row.other_keys])):
                env |= children.dummy_keys(row, own)
        env = {key: value for key, value in env.items() if key not in kept}
        if offline and "OPENAI_WEBSOCKET_BASE_URL" in own and "OPENAI_BASE_URL" in env:
            env["OPENAI_WEBSOCKET_BASE_URL"] = env["OPENAI_BASE_URL"].replace("http", "ws", 1)
        if offline and "OPENAI_API_TYPE" not in own and "AZURE_OPENAI_ENDPOINT" not in env:
            # With a dummy key for Azure as well, the default client of openai would refuse to choose.
            env["OPENAI_API_TYPE"] = "openai"
        exempt = f"{own.get('no_proxy', '')},{own.get('NO_PROXY', '')}".replace(",", " ").split()
        no_proxy = "*" if "*" in exempt else ",".join(dict.fromkeys([*exempt, *_OWN_NAMES]))
        return env | {"NO_PROXY": no_proxy, "no_proxy": no_proxy}

    def _google_file(self) -> Path:
        """Write credentials with which Google's libraries ask this proxy for their token."""
        if self._closed:
            return Path(DUMMY_ENVIRONMENT["GOOGLE_APPLICATION_CREDENTIALS"])
        self._folder = self._folder or TemporaryDirectory(prefix="wiretest-")
        if not (path := Path(self._folder.name, "google.json")).exists():
            path.write_text(children.google_credentials(f"{self.url_for('vertex')}/token"))
        return path

    def _is_passed_through(self, upstream: Upstream) -> bool:
        address, listed = Request("GET", upstream.root), self._session.passthrough
        if not address.host.endswith(UNSET_DOMAIN):
            return passthrough.is_listed(address.host, port_of(address.url), listed)
        # Only the child's code has the address, so any host of that provider may be the one.
        row = upstream.provider
        hosts = row.hosts or re.sub(r"\\{\w+\\}", ".+", re.escape(Request("GET", row.url).host))
        return any(re.search(hosts, entry) for entry in listed)

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            self._proxy.close()
            if self._folder:
                self._folder.cleanup()
            self._session.passthrough = [host for host in self._session.passthrough if host not in self._addresses]

    def leftovers(self) -> list[str]:
        """Name a client that was turned away for its protocol, unless it then fell back to plain HTTP."""
        if self._proxy.other_protocol and not self._proxy.has_served:
            return [diagnostic("a client reached the proxy, but was turned away", help=self._proxy.other_protocol)]
        return []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()
