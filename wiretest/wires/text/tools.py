"""The tools that a prompt offers, in whatever layout a bridge lists them.

A name alone offers nothing. A tool's `schema` is a JSON Schema, or the text that tells of its
parameters, or `None` if the prompt only says what the tool is for.
"""

import re
from collections.abc import Iterator
from typing import Any

from wiretest.conversation.jsontext import as_object, as_text
from wiretest.conversation.parts import Tool
from wiretest.conversation.spans import spliced
from wiretest.wires.text.calls import is_definition, is_schema, style_asked_for
from wiretest.wires.text.literals import FoundValue, nested_objects, objects_in

_NAME = r"[A-Za-z_][\w.-]{0,127}(?<![.-])"
_SCHEMA_KEYS = ("parameters", "input_schema", "inputSchema", "schema", "inputs", "args", "arguments", "params")
_ABOUT_TOOLS = re.compile(r"tool|function|action|command|capabilit|\bcall\b|\buse\b", re.IGNORECASE)
_ENTRY = re.compile(
    rf"^(?P<indent>[ \t]*+)(?:[A-Z]{{4,9}}: )?(?P<heading>#{{1,6}} )?(?:[-*+•>|] *|\d{{1,3}}[.)] +)?[*`\[\"']{{0,3}}"
    rf"(?P<label>(?i:(?:tool|function)(?:[ _]name)?|name)\**(?:[:=]\** *| (?=[`'\"]))|def |function |type )?"
    rf"[*`\"']{{0,3}}(?P<name>{_NAME})[*`\]\"']{{0,3}}(?=[ \t]*+(?:[:|({{=\u2013\u2014]|-+[ >]|$))",
    re.MULTILINE,
)
_CHOICES = re.compile(r"one of \[([^\]\n]{1,2000})\]")
_TAGGED = re.compile(
    rf"<(?:(?:tool|function)\w{{0,12}} name=[\"']|(?:tool_|function_)?name>\s{{0,20}})(?P<name>{_NAME})"
)
_SIGNATURE = re.compile(
    rf"(?<![\w.-])(?P<name>{_NAME})\((?P<parameters>\)| ?\*?\w{{1,64}}\??(?: ?[:,)][^\n]{{0,200}}?)?\))"
)
_LABEL_WORDS = (
    "action action_input actions ai answer args arguments assistant begin context description example examples "
    "format functions human important input inputs instructions name note observation output parameters params "
    "properties question required returns rules schema system task thought tool tools type user "
)
_LABELS = frozenset(_LABEL_WORDS.split())
_PARAMETERS = re.compile(
    r"\b(?:param(?:eter)?s?|arg(?:ument)?s?|inputs?|schema|properties|takes|accepts|requires|required|optional"
    r"|str|string|int|integer|number|float|bool|boolean)\b|\{|\A\W{0,3}\(|\(\w++[:,)]|\n[ \t]++[-*]? ?\w++ ?[:(]",
    re.IGNORECASE,
)
_ENTRY_END = re.compile(r"\n[ \t]*+\n(?![ \t])")
_CODE_NAME = re.compile(r"""[`'"]([\w.-]{1,128})[`'"]|\b([A-Za-z]\w{0,64}(?:_|[a-z][A-Z])\w{1,64})\b""")
_WORD = re.compile(_NAME)
_LONGEST_ENTRY = 2000
_LONGEST_INTRODUCTION = 400


def read_tools(text: str, path: str) -> list[Tool]:
    """Find the tools in a prompt from which the calls and results were taken out."""
    objects = list(objects_in(text))
    schemas: dict[str, Any] = {}
    for found in objects:
        for fields in nested_objects(found.value):
            schemas.update(_defined_by(fields))
    prose = _without_insides(text, objects).replace("\xa0", " ").replace("\r\n", "\n")
    speaks_of_tools = bool(_ABOUT_TOOLS.search(prose))
    for name, schema in _entries(prose):
        if (schema or speaks_of_tools) and schemas.get(name) is None:
            schemas[name] = schema
    introduced = 0
    for found in objects:
        if is_schema(found.value):
            introduction = text[max(introduced, found.start - _LONGEST_INTRODUCTION) : found.start]
            schemas |= dict.fromkeys(_names_before(introduction, schemas), found.value)
        introduced = found.end
    return [Tool(path, name, schema) for name, schema in schemas.items()]


def _defined_by(fields: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    name = as_text(fields.get("name")) or as_text(fields.get("tool")) or as_text(fields.get("title"))
    if name and "title" not in fields and (is_definition(fields) or _lists_types(fields)):
        yield name, _schema_in(fields)
    elif name and is_schema(fields):
        yield name, fields
    for key, value in fields.items():
        is_keyed = isinstance(value, dict) and "name" not in value and key not in _SCHEMA_KEYS and not name
        if is_keyed and (is_schema(value) or _schema_in(value) is not None) and key not in ("function", "items"):
            yield key, value if is_schema(value) else _schema_in(value)


def _lists_types(fields: dict[str, Any]) -> bool:
    """Whether the object has typed `parameters`, as a definition does and an example of a call does not."""
    return fields.get("parameters") in ({}, []) or any(
        "type" in as_object(one) or one in ("string", "str", "integer", "int", "number", "boolean")
        for one in as_object(fields.get("parameters")).values()
    )


def _schema_in(fields: dict[str, Any]) -> Any:
    return next((fields[key] for key in _SCHEMA_KEYS if key in fields), None)


def _without_insides(text: str, objects: list[FoundValue]) -> str:
    """Empty each object, whose keys would read as entries if it is printed over many lines."""
    marks = ((start, end, "{tool_calls}" if style_asked_for(text[start:end]) else "{}") for start, end, _ in objects)
    return spliced(text, marks)


def _entries(prose: str) -> Iterator[tuple[str, str | None]]:
    # In ReAct a tool takes one free text, so its description is all that there is to say.
    takes_text = style_asked_for(prose) == "react"
    heads = [head for head in _ENTRY.finditer(prose) if head["label"] or head["name"].lower() not in _LABELS]
    heads = _outermost(heads, prose)
    for head, following in zip(heads, [*heads[1:], None], strict=False):
        body = prose[head.end() : min(head.end() + _LONGEST_ENTRY, following.start() if following else len(prose))]
        body = body if head["heading"] else _ENTRY_END.split(body, maxsplit=1)[0]
        first, *rest = body.split("\n")
        rest = rest[: next((index for index, line in enumerate(rest) if style_asked_for(line)), len(rest))]
        # Lines below a bare name are its own only if the layout says so.
        owns_lines = head["heading"] or head["label"] or any(line[:1].isspace() for line in rest[:1])
        body = "\n".join([first, *rest])
        described = _WORD.search(body if owns_lines else first)
        if _PARAMETERS.search(body if described else first) or (described and takes_text):
            yield head["name"], body.strip()
        elif described:
            yield head["name"], None
    # Such names can have spaces.
    for name in choices[1].split(",") if takes_text and (choices := _CHOICES.search(prose)) else ():
        if entry := re.search(rf"^\W{{0,4}}{re.escape(name.strip())} ?[:(-].*\w", prose, re.MULTILINE):
            yield name.strip(), entry[0]
    for head in _TAGGED.finditer(prose):
        body = re.split(r"</(?:tool|function)(?:_description)?>", prose[head.end() :][:_LONGEST_ENTRY], maxsplit=1)[0]
        if _PARAMETERS.search(body) or "description" in body:
            yield head["name"], body if _PARAMETERS.search(body) else None
    for head in _SIGNATURE.finditer(prose):
        if head["parameters"] != "s)":  # As in "tool(s)".
            yield head["name"], f"({head['parameters']}"


def _outermost(heads: list[re.Match[str]], prose: str) -> list[re.Match[str]]:
    """Leave out the entries below a tool's and further in, which are its parameters."""
    kept: list[re.Match[str]] = []
    for head in heads:
        if kept and head.start() - kept[-1].end() < _LONGEST_ENTRY and not head["heading"]:
            last, between = kept[-1], prose[kept[-1].end() : head.start()]
            further_in = len(head["indent"]) > len(last["indent"]) and not _ABOUT_TOOLS.search(last["name"][-9:])
            if (further_in and "\n\n" not in between) or (last["heading"] and _PARAMETERS.search(between)):
                continue
        kept.append(head)
    return kept


def _names_before(introduction: str, known: dict[str, Any]) -> list[str]:
    """The tool that a schema belongs to: a listed one, else any word that looks like code, else the last word."""
    words = [word for word in _WORD.findall(introduction) if word.lower() not in _LABELS]
    listed = [word for word in words if word in known]
    in_code = [quoted or bare for quoted, bare in _CODE_NAME.findall(introduction)]
    return listed[-1:] or [word for word in in_code if word in words] or words[-1:]
