"""Turns the path of a request to the proxy into the URL that the provider would have got.

A request chooses one of the configured upstreams and a path below it. It can never name a host.
"""

import re
from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import urlsplit

from wiretest.errors import WiretestError
from wiretest.providers.table import PROVIDERS, Provider

PREFIX = "/via/"
"""`/via/NAME/…` names the upstream. A bare name would clash with providers' own paths, such as `/openai/v1`."""
UNSET_DOMAIN = ".invalid"
"""Stands for the host of a provider that has no default and was given none."""

_VERSION = r"/v\d+(?:(?:alpha|beta)\d*)?(?=/|$)"
_NAME = re.compile(r"[a-z][a-z0-9_-]*")
_UNVERSIONED_PATHS = ("/api/", "/model/", "/upload/", "/download/", "/ws/")
_SERVED = {name: provider for name, provider in PROVIDERS.items() if provider.variables}


class Upstream(NamedTuple):
    provider: Provider
    root: str
    version: str
    """The end of the configured URL, if that names a version."""

    def url(self, path: str) -> str:
        """Join a request's path to the base URL. SDKs send the version once, twice or not at all."""
        provider = self.provider
        asked, rest = _split_version(path, provider.mount)
        if rest.startswith(_UNVERSIONED_PATHS):
            return self.root + rest
        chosen = asked if provider.has_versions else ""
        return self.root + (chosen or self.version or provider.version or asked) + rest


class Upstreams(dict[str, Upstream]):
    def __init__(self, given: Mapping[str, str], environment: Mapping[str, str]) -> None:
        """Find each provider's base URL. `given` wins over the variables, and can add names of its own."""
        for name in {**_SERVED, **given}:
            if not _NAME.fullmatch(str(name)):
                raise WiretestError(f"an upstream's name is a lower-case word such as `openai`, not {name!r}")
            provider = _SERVED.get(name, Provider())
            variable = next(filter(environment.get, provider.variables), None)
            if name in given:
                url = checked_url(str(given[name]), f"the upstream `{name}`")
            elif variable == "OLLAMA_HOST":
                url = checked_url(_ollama_url(environment[variable]), variable)
            elif variable:
                url = checked_url(environment[variable], variable)
            else:
                url = _default_url(provider, environment) or f"https://{name}{UNSET_DOMAIN}"
            version = re.search(rf"(?<!/)({provider.mount})?{_VERSION}$", url)
            self[name] = Upstream(provider, url[: version.start()] if version else url, version[0] if version else "")

    def locate(self, target: str, headers: Mapping[str, str]) -> str | None:
        """The upstream's URL for a request's path and query, or `None` if no upstream is meant."""
        path, mark, query = target.partition("?")
        # A base URL with a slash at its end leaves two.
        path = re.sub("//+", "/", path)
        if path.startswith(PREFIX):
            name, slash, rest = path.removeprefix(PREFIX).partition("/")
            path = slash + rest
        else:
            name = _guess_provider(path, headers)
        return self[name].url(path) + mark + query if name in self else None


def _default_url(provider: Provider, environment: Mapping[str, str]) -> str:
    """The address that the provider's SDK would work out. Empty if the environment lacks a part of it."""

    def first(*names: str) -> str:
        return next(filter(None, map(environment.get, names)), "")

    location = first("GOOGLE_CLOUD_LOCATION", "CLOUD_ML_REGION") or "global"
    vertex = {"global": "aiplatform", "us": "aiplatform.us.rep", "eu": "aiplatform.eu.rep"}
    places = {
        "vertex_host": vertex.get(location, f"{location}-aiplatform") + ".googleapis.com",
        "aws_region": first("AWS_REGION", "AWS_DEFAULT_REGION") or "us-east-1",
        "claude_project": first("ANTHROPIC_GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_PROJECT"),
        "claude_location": first("ANTHROPIC_GOOGLE_CLOUD_LOCATION") or "global",
        "claude_workspace": first("ANTHROPIC_GOOGLE_CLOUD_WORKSPACE_ID"),
        "foundry_resource": first("ANTHROPIC_FOUNDRY_RESOURCE"),
    }
    try:
        return provider.url.format_map({place: value for place, value in places.items() if value})
    except KeyError:
        return ""


def _split_version(path: str, mount: str = "") -> tuple[str, str]:
    found = re.match(f"((?:{mount})?{_VERSION})+", path)
    return (found[1], path[found.end() :]) if found else ("", path)


def _guess_provider(path: str, headers: Mapping[str, str]) -> str:
    version, rest = _split_version(path)
    lines = "".join(f"\n{name}: {value}" for name, value in headers.items())
    for name, provider in _SERVED.items():
        if (provider.paths and re.search(provider.paths, rest)) or (
            provider.header and re.search(f"\n{provider.header}", lines)
        ):
            return name
    return "openai" if version else ""


def checked_url(url: str, source: str) -> str:
    url = url.strip().rstrip("/")
    try:
        parts = urlsplit(url)
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid or re.search(r"[?#\s]", url):
        # The value is not shown, since a gateway's URL can hold a key.
        raise WiretestError(f"{source} must be a base URL such as https://host/v1, with no query")
    return url


def _ollama_url(host: str) -> str:
    """Make a URL of `OLLAMA_HOST`, which can leave out the scheme, and with it the port or the host."""
    if "://" in host:
        return host
    address, slash, path = host.partition("/")
    port = "" if re.search(r":\d+$", address) else ":11434"
    return f"http://{'127.0.0.1' * address.startswith(':')}{address}{port}{slash}{path}"
