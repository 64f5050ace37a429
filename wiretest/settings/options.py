"""The options of a run. The ini file, the marker, `Session` and the command line all come down to these."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cache
from pathlib import Path
from typing import Any, Literal, Self, get_type_hints

from wiretest.conversation.measurement import Measurement
from wiretest.conversation.volatile import Volatile
from wiretest.errors import WiretestError
from wiretest.rules import Finding, check_rule_names
from wiretest.settings import lists
from wiretest.wires.hosts import KnownHosts

Mode = Literal["replay", "record", "rerecord", "live", "watch"]
LISTS = {
    "allow": lists.words,
    "ignore": lists.volatile_values,
    "passthrough": lists.hosts,
    "hosts": lists.named_hosts,
    "secrets": lists.secrets,
    "headers": lists.header_names,
}
"""The options that are lists, each with its reader."""


@dataclass(frozen=True)
class Options:
    mode: Mode = "replay"
    allow: tuple[str, ...] = ()
    """Rules to waive: `RULE`, or `RULE@PATTERN` for the tests and files that match."""
    ignore: tuple[str | re.Pattern[str], ...] = ()
    """JSON paths and patterns of volatile values."""
    passthrough: tuple[str, ...] = ()
    """Hosts to leave alone: `host`, `host:port` or `*.domain`."""
    hosts: tuple[str, ...] = ()
    """`HOST=PROVIDER`: hosts to judge as a provider."""
    measured: tuple[Measurement, ...] = field(default=(), repr=False)
    secrets: tuple[str, ...] = field(default=(), repr=False)
    headers: tuple[str, ...] = ()
    """More response headers to keep, in lower case. `*` stands for any text."""
    variables: tuple[tuple[str, str], ...] = field(default=(), repr=False)
    """Names with the values that they have in this run."""
    drift: Literal["fail", "report", "accept"] = "fail"
    accept_loss: bool = False
    """Where drift is accepted or a cassette is recorded anew, a loss is accepted too."""
    update_snapshots: Literal["none", "new", "all"] = "none"
    error_marker: str = ""
    max_age: int | None = None
    """In days."""
    socket_wait: float = 10
    """For how many seconds a client may wait on a WebSocket where nothing more will come."""
    record_errors: bool = False
    """The test means to record an outage or a refused key."""
    media_folder: Path | None = None
    record_command: str = 'Session(..., mode="{mode}")'
    """What a failure tells the user to run; `{mode}` stands for `record` or `rerecord`."""
    accept_flags: str = 'Session(..., drift="accept", accept_loss=True)'
    """How a failure says that a loss is accepted."""
    ignore_flag: str = ""
    """The flag by which a failure says that a value is ignored, if not by the ini option."""
    subjects: tuple[str, ...] = ()
    """The test id and the files that these options are for."""

    @property
    def known_hosts(self) -> KnownHosts:
        return KnownHosts(self.hosts, self.measured)

    @property
    def update_flag(self) -> str:
        """How a failure says that drift is accepted."""
        if self.accept_flags.startswith("--"):
            return "--snapshot-update"
        return 'Session(..., drift="accept") (under the fixture, --snapshot-update)'

    def command(self, mode: Mode) -> str:
        return self.record_command.replace("{mode}", mode)

    def waives(self, rule: str) -> bool:
        for entry in self.allow:
            name, _, pattern = entry.partition("@")
            if name == rule and (not pattern or any(map(_subject_pattern(pattern).search, self.subjects))):
                return True
        return False

    def about(self, *subjects: str | os.PathLike[str]) -> Self:
        """Give these options for a test id or a file, by which `RULE@PATTERN` applies."""
        if not any("@" in entry for entry in self.allow):
            return self
        return replace(self, subjects=(*self.subjects, *(os.fspath(one).replace(os.sep, "/") for one in subjects)))

    def unwaived(self, findings: Iterable[Finding]) -> list[Finding]:
        return [finding for finding in findings if not self.waives(finding.rule)]

    def extended(self, values: Mapping[str, Any], prefix: str = "") -> Self:
        """These options with more on top: lists add up, and other values win.

        `prefix` is how the source spells an option's name, for errors.
        """
        changes = {}
        for name, value in values.items():
            try:
                if (read := self._read(name, value)) is not getattr(self, name):
                    changes[name] = read
            except (ValueError, WiretestError) as error:
                raise WiretestError(f"bad wiretest option `{prefix}{name}`: {error}") from None
        return replace(self, **changes) if changes else self

    def _read(self, name: str, value: Any) -> Any:
        if name not in _NAMES:
            raise ValueError(f"use one of {', '.join(_NAMES)}")
        if name == "variables":
            return tuple((dict(self.variables) | lists.variables(value)).items())
        if name not in LISTS:
            value = value if value is getattr(self, name) else _validated(name, value)
            if name == "max_age" and value is not None and value < 0:
                raise ValueError("give a number of days, from 0 up")
            if name == "socket_wait" and not value > 0:
                raise ValueError("give a number of seconds, above 0")
            return value
        entries: list[Any] = []
        for item in value if isinstance(value, Iterable) and not isinstance(value, str) else [value]:
            if not (isinstance(item, str) or (name == "ignore" and isinstance(item, re.Pattern))):
                raise ValueError(f"give a list of strings, with no {type(item).__name__} in it")
            entries += LISTS[name](item) if isinstance(item, str) else [item]
        if name == "allow":
            check_rule_names(entry.partition("@")[0] for entry in entries)
            if any(entry.endswith("@") for entry in entries):
                raise ValueError("`RULE@` needs a pattern, such as `RULE@tests/test_errors.py`")
        elif name == "ignore":
            Volatile(entries)
        return (*getattr(self, name), *entries)

    def stored(self, values: Mapping[str, Any], prefix: str = "") -> Self:
        """Like `extended`, for settings that stay in a project and apply to every run."""
        if values.get("drift") not in (None, "fail", "report"):
            raise WiretestError(
                f"{prefix}drift is `fail` or `report`, not {values['drift']!r}; --snapshot-update accepts drift once"
            )
        return self.extended(values, prefix)


_NAMES = [option.name for option in fields(Options)]


@cache
def _subject_pattern(pattern: str) -> re.Pattern[str]:
    """Match whole parts of a path or a test id. Only `*` and `?` are special, since ids hold brackets."""
    glob = re.escape(pattern.removeprefix("./").rstrip("/")).replace(r"\*", ".*").replace(r"\?", ".")
    return re.compile(rf"(?:^|/|::){glob}(?:$|/|::|[\[.])")


def _validated(name: str, value: Any) -> Any:
    from pydantic import ValidationError  # Late, since most runs of `check` need none of it.

    try:
        return _adapter(name).validate_python(value)
    except ValidationError as error:
        raise ValueError(error.errors()[0]["msg"]) from None


@cache
def _adapter(name: str) -> Any:
    from pydantic import TypeAdapter

    return TypeAdapter(get_type_hints(Options)[name])
