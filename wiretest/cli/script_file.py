"""Reads a script from a JSON file: a list of steps, or an object with `steps` and `expect`."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field, ValidationError

from wiretest.checks.survival import read_files
from wiretest.conversation.jsontext import child_path
from wiretest.conversation.parts import Call
from wiretest.errors import WiretestError
from wiretest.session.script.steps import Cut, ProviderError, Reply, ScriptStep
from wiretest.wires.drafts import CutBy
from wiretest.wires.quirks import check_quirks

STEP_FORMS = (
    'a text reply such as "Done.", a call such as {"name": "screenshot", "arguments": {}}, a list of calls, '
    'an error such as {"status": 429}, {"reply": [TEXT or CALL, ...]} or {"cut": STEP, "by": "end"}'
)
_Text = Annotated[str, Field(min_length=1)]
_Texts = Annotated[list[_Text], Field(min_length=1), BeforeValidator(lambda one: [one] if type(one) is str else one)]


class _Conversation(BaseModel, extra="forbid"):
    steps: list[Any] = []
    when: _Text | None = None
    quirks: _Texts | None = None


class _File(_Conversation):
    conversations: list[Any] = []
    side: Any = None
    expect: list[Any] = []


class _Reply(BaseModel, extra="forbid"):
    reply: Annotated[list[Any], BeforeValidator(lambda one: one if type(one) is list else [one])]
    stop: _Text | None = None
    input_tokens: int | None = Field(None, ge=0)
    delay: float | None = Field(None, ge=0, allow_inf_nan=False)


class _Cut(BaseModel, extra="forbid"):
    cut: Any
    by: CutBy | None = None


class _Call(BaseModel, extra="forbid"):
    name: _Text
    arguments: dict[str, Any] | str | None = None


class _Error(BaseModel, extra="forbid"):
    status: int = Field(ge=400, le=599)
    message: str | None = None


class _Expectation(BaseModel, extra="forbid"):
    tool: _Text
    text: _Texts | None = None
    image: _Texts | None = None
    error: bool | None = None
    arguments: dict[str, Any] | str | None = None
    allow_altered: bool | None = None
    request: int | None = None
    call: int | None = None


@dataclass(frozen=True)
class ScriptFile:
    scripts: list[dict[str, Any]] = field(default_factory=list)
    """Each is the arguments of one `script`."""
    expect: list[dict[str, Any]] = field(default_factory=list)
    """Each is the arguments of one `assert_survived`, with its images read."""

    @property
    def has_steps(self) -> bool:
        return any(script["steps"] or "side" in script for script in self.scripts)


def read_script_file(path: Path) -> ScriptFile:
    try:
        document = json.loads(path.read_bytes(), object_pairs_hook=_without_repeats)
        return _read_document({"steps": document} if isinstance(document, list) else document, path.parent)
    except json.JSONDecodeError as error:
        cause = f"line {error.lineno}, column {error.colno}: not valid JSON ({error.msg})"
    except UnicodeDecodeError:
        cause = "it is not UTF-8 text; save it as UTF-8"
    except RecursionError:
        cause = "it is nested too deeply"
    except OSError as error:
        cause = f"cannot read the script: {error.strerror}"
    except (WiretestError, ValueError) as error:
        cause = str(error)
    raise WiretestError(f"{path}: {cause}")


def read_expectation(value: Any, where: str, folder: Path) -> dict[str, Any]:
    """Read one check with its images, so that a wrong path is found before the command runs."""
    fields = _fields(_Expectation, value, where)
    if "image" in fields:
        sources = [one if "://" in one or one.startswith("data:") else folder / one for one in fields["image"]]
        fields["image"] = read_files(sources)
    return fields


def _read_document(document: Any, folder: Path) -> ScriptFile:
    if not isinstance(document, dict):
        raise WiretestError("a script is a list of steps, or an object with `steps` and `expect`")
    if "exchanges" in document:
        raise WiretestError("this is a cassette, not a script; give it as --cassette")
    fields = _fields(_File, document, "")
    expect, others = fields.pop("expect", []), fields.pop("conversations", [])
    scripts = [_read_script(fields, "")] if fields else []
    for index, other in enumerate(others):
        scripts.append(_read_script(_fields(_Conversation, other, at := f"conversations[{index}]"), f"{at}."))
    script = ScriptFile(
        scripts, [read_expectation(one, f"expect[{index}]", folder) for index, one in enumerate(expect)]
    )
    if not (script.has_steps or script.expect or "quirks" in fields):
        raise WiretestError('the script is empty; add steps, as in [{"name": "screenshot"}, "A red circle."]')
    return script


def _read_script(fields: dict[str, Any], prefix: str) -> dict[str, Any]:
    check_quirks(fields.get("quirks", ()))
    steps = [_read_step(step, f"{prefix}steps[{index}]") for index, step in enumerate(fields.get("steps", []))]
    return fields | {"steps": steps} | ({"side": _read_step(fields["side"], "side")} if "side" in fields else {})


def _read_step(value: Any, where: str) -> ScriptStep:
    match value:
        case str():
            return value
        case [_, *_]:
            return [Call(**_fields(_Call, call, f"{where}[{index}]")) for index, call in enumerate(value)]
        case {"reply": _}:
            fields = _fields(_Reply, value, where)
            parts = enumerate(fields.pop("reply"))
            return Reply(*(_read_part(part, f"{where}.reply[{index}]") for index, part in parts), **fields)
        case {"cut": _}:
            fields = _fields(_Cut, value, where)
            try:
                return Cut(_read_step(fields.pop("cut"), f"{where}.cut"), **fields)
            except TypeError as error:
                raise WiretestError(f"{where}: {error}") from None
        case {"status": _}:
            return ProviderError(**_fields(_Error, value, where))
        case {"name": _} | {"arguments": _}:
            return Call(**_fields(_Call, value, where))
    raise WiretestError(f"{where} must be {STEP_FORMS}")


def _read_part(value: Any, where: str) -> str | Call:
    return value if isinstance(value, str) else Call(**_fields(_Call, value, where))


def _fields(shape: type[BaseModel], value: Any, where: str) -> dict[str, Any]:
    """Validate an object, and give the keys that are set. `null` stands for a key that is left out."""
    keys = ", ".join(shape.model_fields)
    if not isinstance(value, dict):
        raise WiretestError(f"{where} must be an object with {keys}")
    given = {key: item for key, item in value.items() if item is not None}
    try:
        valid = shape.model_validate(given, strict=True)
    except ValidationError as error:
        last = error.errors()[-1]  # A misspelt key comes last, and is why another is missing.
        # Each type of a union has an error of its own.
        causes = " or ".join(one["msg"] for one in error.errors() if one["loc"][:1] == last["loc"][:1])
        path = child_path(where, str(last["loc"][0])[:40])
        unknown = f"{path} is not known; the keys here are {keys}"
        raise WiretestError(unknown if last["type"] == "extra_forbidden" else f"{path}: {causes}") from None
    return {key: getattr(valid, key) for key in given}


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for key, value in pairs:
        if key in fields:
            raise WiretestError(f"one object has the key `{key[:40]}` twice; keep one, or make its value a list")
        fields[key] = value
    return fields
