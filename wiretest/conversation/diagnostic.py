"""The shape of every failure: what was lost, where, and what to do. Never base64, never a secret."""

import json
import re
from typing import Any

from wiretest.conversation.exchange import Exchange
from wiretest.conversation.loopback import is_loopback
from wiretest.conversation.media import conceal

_EXCERPT_LENGTH = 200
# Control codes, direction overrides and half surrogate pairs: a terminal would obey or choke on them.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Recorded text as one line that a terminal shows and does not act on."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def concealed(exchange: Exchange, value: Any) -> str:
    """A recorded string or JSON value as text, with no secret and with labels in place of base64."""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=repr)
    return conceal(exchange.redact(text))


def excerpt(exchange: Exchange, value: Any) -> str:
    """A recorded string or JSON value, short and safe to show."""
    # Shorten last, or half of a secret or of an image would go unrecognised.
    text = concealed(exchange, value)
    if len(text) > _EXCERPT_LENGTH:
        text = f"{text[: _EXCERPT_LENGTH - 50]} … {text[-47:]}"
    return printable(f"'{text}'" if isinstance(value, str) else text)


def unquoted(exchange: Exchange, name: str) -> str:
    """An excerpt that stands in a message without quotes, as a tool's name does."""
    return excerpt(exchange, name).strip("'")


def subject(tool: str, wire: str | None, index: int) -> str:
    """Name a request in a message, such as `screenshot (anthropic, request 2)`."""
    place = f"{wire or 'other traffic'}, request {index + 1}"
    return f"{tool} ({place})" if tool else place


def address(exchange: Exchange) -> str:
    """Name a request by method, host and path. The port varies, and a query can hold a key."""
    request = exchange.request
    host = "localhost" if is_loopback(request.host) else request.host
    return exchange.redact(f"{request.method} {host}{request.path}")


def diagnostic(headline: str, **lines: str) -> str:
    """A headline, then a labelled line for each value that is not empty: `at`, `sent`, `help`."""
    return "\n".join([printable(headline), *(f"  {key:<5} {printable(text)}" for key, text in lines.items() if text)])


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def with_article(noun: str) -> str:
    return f"an {noun}" if noun[0] in "aeiou" else f"a {noun}"
