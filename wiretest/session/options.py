"""A session's options. The marker, the ini file and the command line all come down to these."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, NonNegativeInt, ValidationError

from wiretest.checks.rules import check_rule_names
from wiretest.conversation.errors import WiretestError

Mode = Literal["replay", "record", "rerecord", "live"]
_ONE_OR_MANY = BeforeValidator(lambda value: (value,) if isinstance(value, str | re.Pattern) else value)


class Options(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    mode: Mode = "replay"
    allow: Annotated[tuple[str, ...], _ONE_OR_MANY] = ()
    """Rules to waive."""
    ignore: Annotated[tuple[str | re.Pattern[str], ...], _ONE_OR_MANY] = ()
    """JSON paths and patterns of volatile values."""
    passthrough: Annotated[tuple[str, ...], _ONE_OR_MANY] = ()
    """Hosts to leave alone: `host`, `host:port` or `*.domain`."""
    secrets: Annotated[tuple[str, ...], _ONE_OR_MANY, Field(repr=False)] = ()
    drift: Literal["fail", "report", "accept"] = "fail"
    error_marker: str = ""
    max_age: NonNegativeInt | None = None
    """In days."""
    record_errors: bool = False
    """The test means to record an outage or a refused key."""
    media_folder: Path | None = None
    record_command: str = 'Session(..., mode="{mode}")'
    """What a failure tells the user to run; `{mode}` stands for `record` or `rerecord`."""

    def command(self, mode: Mode) -> str:
        return self.record_command.replace("{mode}", mode)


_DEFAULTS = Options()


def read_options(**values: Any) -> Options:
    if values == {"mode": _DEFAULTS.mode}:
        return _DEFAULTS
    try:
        options = Options(**values)
    except ValidationError as error:
        problem = error.errors()[0]
        known = f"use one of {', '.join(Options.model_fields)}" if problem["type"] == "extra_forbidden" else ""
        raise WiretestError(f"bad wiretest option `{problem['loc'][0]}`: {known or problem['msg']}") from None
    if options.allow:
        check_rule_names(options.allow)
    return options
