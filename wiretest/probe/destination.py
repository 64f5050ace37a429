"""Where a probe's requests go, and with which key."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from wiretest.conversation.http import Request
from wiretest.conversation.loopback import is_loopback
from wiretest.errors import WiretestError
from wiretest.providers.table import PROVIDERS
from wiretest.proxy.upstreams import Upstreams, checked_url
from wiretest.wires.clients import client_for
from wiretest.wires.clients.base import Client
from wiretest.wires.hosts import KnownHosts, provider_of

_FITS_A_HEADER = re.compile(r"API_KEY$|BEARER_TOKEN")
"""Other credentials, such as AWS's secret key, sign a request and must never be sent."""


@dataclass(frozen=True)
class Destination:
    client: type[Client]
    model: str
    url: str = field(repr=False)
    key_variable: str = ""
    key: str = field(default="", repr=False)

    @property
    def wire(self) -> str:
        return self.client.wire.name

    @property
    def host(self) -> str:
        """With the port, if the URL has one. The rest of a URL can hold a key."""
        return urlsplit(self.url).netloc.rpartition("@")[2].lower()

    @property
    def is_local(self) -> bool:
        return is_loopback(Request("GET", self.url).host)


def find_destination(
    wire: str, model: str, url: str | None, environment: Mapping[str, str], hosts: KnownHosts
) -> Destination:
    """Without `url`, it is where the wire's own SDK would go."""
    client = client_for(wire)
    if not model.strip():
        raise WiretestError("--model needs the name of a model")
    owner = next(name for name, row in PROVIDERS.items() if client.wire.name in row.wires)
    if url is None:
        upstream = Upstreams({}, environment)[owner]
        url = upstream.root + upstream.version
    address = Request("POST", url := checked_url(url, "--url"))
    # A provider's host gets that provider's key alone. Any other is one that the user named for this wire.
    row = PROVIDERS.get(hosts.provider_of(address), PROVIDERS[owner])
    names = [name for name in (*row.keys, *row.other_keys) if _FITS_A_HEADER.search(name)]
    variable = next((name for name in names if environment.get(name, "").strip()), "")
    key = environment.get(variable, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise WiretestError(f"{variable} holds characters that no header can carry")
    if names and not key and provider_of(address) and address.url.startswith("https:"):
        raise WiretestError(f"{address.host} needs a key; set {names[0]}")
    if owner == "gemini":
        model = model.removeprefix("models/")  # As its requests are read, so that a saved result finds them.
    return Destination(client, model, url, variable, key)
