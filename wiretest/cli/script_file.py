"""A script as a JSON file: a list of steps, or an object with `steps` and `expect`."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from wiretest.checks.survival import read_files
from wiretest.conversation.jsontext import child_path
from wiretest.conversation.parts import Call
from wiretest.errors import WiretestError
from wiretest.session.script import ProviderError, ScriptStep

Item = TypeVar("Item")

STEP_FORMS = (
    'a text reply such as "Done.", a call such as {"name": "screenshot", "arguments": {}}, '
    'a list of calls, or an error such as {"status": 429}'
)
_KINDS = {str: "a string", list: "a list", dict: "an object", bool: "true or false", int: "a whole number"}
# The types that each key takes. In all but the file itself, the first key is required.
_FILE = {"steps": (list,), "expect": (list,)}
_CALL = {"name": (str,), "arguments": (dict, str)}
_ERROR = {"status": (int,), "message": (str,)}
_EXPECTATION = {
    "tool": (str,),
    "text": (str, list),
    "image": (str, list),
    "error": (bool,),
    "arguments": (dict, str),
    "allow_altered": (bool,),
    "request": (int,),
    "call": (int,),
}


@dataclass(frozen=True)
class ScriptFile:
    steps: list[ScriptStep] = field(default_factory=list)
    expect: list[dict[str, Any]] = field(default_factory=list)
    """Each is the arguments of one `assert_survived`, with its images read."""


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
    """Images are read now, so that a wrong path is found before the command runs. Paths start at `folder`."""
    fields = _fields(value, where, _EXPECTATION)
    for key in fields.keys() & {"text", "image"}:
        given = fields[key] = [fields[key]] if isinstance(fields[key], str) else fields[key]
        if not (given and all(isinstance(one, str) and one for one in given)):
            raise WiretestError(f"{where}: `{key}` must be a string that is not empty, or a list of them")
    if "image" in fields:
        sources = [one if "://" in one or one.startswith("data:") else folder / one for one in fields["image"]]
        fields["image"] = read_files(sources)
    return fields


def _read_document(document: Any, folder: Path) -> ScriptFile:
    if not isinstance(document, dict):
        raise WiretestError("a script is a list of steps, or an object with `steps` and `expect`")
    if "exchanges" in document:
        raise WiretestError("this is a cassette, not a script; give it as --cassette")
    fields = _fields(document, "", _FILE)
    script = ScriptFile(
        _each(fields.get("steps", []), "steps", _read_step),
        _each(fields.get("expect", []), "expect", lambda value, where: read_expectation(value, where, folder)),
    )
    if not (script.steps or script.expect):
        raise WiretestError('the script is empty; add steps, as in [{"name": "screenshot"}, "A red circle."]')
    return script


def _read_step(value: Any, where: str) -> ScriptStep:
    match value:
        case str():
            return value
        case [_, *_]:
            return _each(value, where, _read_call)
        case {"status": _}:
            try:
                return ProviderError(**_fields(value, where, _ERROR))
            except ValueError:
                raise WiretestError(f"{where}.status must be from 400 to 599") from None
        case {"name": _} | {"arguments": _}:
            return _read_call(value, where)
    raise WiretestError(f"{where} must be {STEP_FORMS}")


def _read_call(value: Any, where: str) -> Call:
    return Call(**_fields(value, where, _CALL))


def _each(values: list[Any], where: str, read: Callable[[Any, str], Item]) -> list[Item]:
    return [read(value, child_path(where, index)) for index, value in enumerate(values)]


def _fields(value: Any, where: str, shape: dict[str, Any]) -> dict[str, Any]:
    """The keys that are set. `null` stands for a key that is left out."""
    if not isinstance(value, dict):
        raise WiretestError(f"{where} must be an object with {', '.join(shape)}")
    fields = {key: item for key, item in value.items() if item is not None}
    for key, item in fields.items():
        if key not in shape:
            raise WiretestError(f"{child_path(where, key[:40])} is not known; the keys here are {', '.join(shape)}")
        if type(item) not in shape[key]:
            raise WiretestError(f"{child_path(where, key)} must be {' or '.join(map(_KINDS.__getitem__, shape[key]))}")
    if where and fields.get(required := next(iter(shape)), "") == "":
        raise WiretestError(f"{where} needs a `{required}`")
    return fields


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for key, value in pairs:
        if key in fields:
            raise WiretestError(f"one object has the key `{key[:40]}` twice; keep one, or make its value a list")
        fields[key] = value
    return fields
