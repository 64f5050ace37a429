"""Fills a template, and embeds its style, script and pictures."""

import base64
import hashlib
import re
from collections.abc import Callable, Hashable
from importlib.resources import files
from typing import Any

import jinja2
from markupsafe import Markup

from wiretest.conversation import media
from wiretest.conversation.diagnostic import counted, printable

LABEL = re.compile(r"<(?P<type>[\w.+-]+(?:/[\w.+-]+)?) (?P<size>\d+x\d+|\d+B) (?P<hash>[0-9a-f]{8})>")
_RASTER = ("image/png", "image/jpeg", "image/gif", "image/webp", "image/avif", "image/bmp")
_LINE = re.compile(r"[^\n\t]+")


class Pictures:
    """The images that labels stand for. Each is embedded where it first shows, and the script fills in the rest."""

    def __init__(self, find: Callable[[str], bytes | None] = lambda start: None) -> None:
        self._find = find
        self._data: dict[str, bytes | None] = {}
        self._embedded: set[str] = set()

    def add(self, data: bytes) -> str:
        self._data[label := media.label(data)] = data
        return label

    def source(self, label: str) -> str | None:
        """The picture's data URL the first time, then an empty string. `None` if there is no picture to show."""
        named = LABEL.fullmatch(label)
        if not named or named["type"] not in _RASTER:
            return None
        if label in self._embedded:
            return ""
        data = self._data.get(label) or self._find(named["hash"])
        if not data or media.label(data) != label:
            return None
        self._embedded.add(label)
        return f"data:{named['type']};base64,{base64.b64encode(data).decode()}"


def fill(template: str, pictures: Pictures, **values: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_visible,
    )
    anchors: dict[Hashable, str] = {}
    environment.globals |= {
        "pictures": pictures,
        "counted": counted,
        "read_label": LABEL.fullmatch,
        "anchor": lambda finding, file: anchors.setdefault((finding, file), f"finding-{len(anchors) + 1}"),
    }
    style, script = (
        files(__package__).joinpath("templates", name).read_text("utf-8") for name in ("page.css", "page.js")
    )
    policy = (
        f"default-src 'none'; img-src data:; style-src '{_hash(style)}'; script-src '{_hash(script)}'; "
        "base-uri 'none'; form-action 'none'"
    )
    own = {"style": Markup(style), "script": Markup(script), "policy": Markup(policy)}
    return environment.get_template(template).render(**own, **values)


def _visible(value: Any) -> Any:
    """Escape control characters. A direction override would make a page read otherwise than what was sent."""
    if type(value) is not str:
        return value
    return _LINE.sub(lambda line: printable(line[0]), value.replace("\r\n", "\n"))


def _hash(text: str) -> str:
    return f"sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}"
