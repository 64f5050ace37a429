"""The ways in which a JSON Schema falls outside a provider's dialect. `schemas.py` says which hold where."""

import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple
from urllib.parse import unquote

from wiretest.conversation.jsontext import as_list, as_object, as_text

Node = dict[str, Any]


class Flaw(NamedTuple):
    message: str
    """It has `{}` in place of `value`, which is recorded text and so has to be made fit to show."""
    value: Any = None
    unsure: bool = False


class Schema(NamedTuple):
    root: Any
    nodes: list[Node]
    strict: bool


Finder = Callable[[Schema], Iterator[Flaw]]

_TYPES = ("string", "number", "integer", "boolean", "array", "object", "null")
_MAPS = ("properties", "$defs", "defs", "definitions", "patternProperties")
_UNIONS = ("anyOf", "any_of", "oneOf", "allOf")
_HOLDERS = (*_UNIONS, "items", "prefixItems", "additionalProperties")
_JSON_TYPES_OF_KEYWORD = {
    **dict.fromkeys(("properties", "$defs", "patternProperties"), (dict,)),
    **dict.fromkeys(("required", "enum", "examples", "prefixItems", *_UNIONS), (list,)),
    **dict.fromkeys(("items", "additionalProperties", "not"), (dict, bool)),
    **dict.fromkeys(("description", "title", "pattern", "format", "$ref"), (str,)),
    **dict.fromkeys(("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"), (int, float)),
    **dict.fromkeys(("minLength", "maxLength", "minItems", "maxItems"), (int, float)),
}
_FORMATS = ("date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid")
_PROPERTY_NAME = re.compile(r"[a-zA-Z0-9_.-]{1,64}")
_LOOKAROUND = re.compile(r"\(\?<?[=!]")
_NOT_IN_PYTHON = re.compile(r"(?<!\\)\\[pP]\{|\(\?<[a-zA-Z]")
# google-genai writes a schema's keys in snake case, and the server reads both.
_IN_GEMINI = re.compile(
    r"anyof|default|defs|description|enum|example|format|items|(max|min)(imum|items|length|properties)|nullable"
    r"|pattern|properties|propertyordering|ref|required|title|type"
)
_NOT_IN_GEMINI = re.compile(
    r"\$.*|x-.*|definitions|const|examples|(additional|pattern|unevaluated)(properties|items)|exclusive.*|multipleof"
    r"|propertynames|uniqueitems|deprecated|(read|write)only|content(encoding|mediatype)|dependen.*|if|then|else"
    r"|discriminator|optional"
)


def read_schema(root: Any, *, strict: bool = False) -> Schema:
    nodes, pending = [], [root]
    while pending:
        if type(node := pending.pop()) is dict:
            nodes.append(node)
            for key, value in node.items():
                if key in _MAPS:
                    pending += as_object(value).values()
                elif key in _HOLDERS:
                    pending += value if type(value) is list else [value]
    return Schema(root, nodes, strict)


def has_type(node: Node, name: str) -> bool:
    kind = node.get("type")
    return kind in (name, name.upper()) or name in as_list(kind)


def optional_in(node: Node) -> dict[str, Any]:
    required = as_list(node.get("required"))
    return {name: value for name, value in as_object(node.get("properties")).items() if name not in required}


def doubted(*finders: Finder) -> Finder:
    """The same flaws, as warnings."""
    return lambda schema: (flaw._replace(unsure=True) for find in finders for flaw in find(schema))


def _target_of(node: Node, schema: Schema) -> Any:
    """What the node's `$ref` points at, or `None`."""
    start, *steps = as_text(node.get("$ref")).split("/")
    found = schema.root if start == "#" else None
    for step in steps:
        members = {str(index): one for index, one in enumerate(found)} if type(found) is list else as_object(found)
        found = members.get(unquote(step).replace("~1", "/").replace("~0", "~"))
    return found


def _is_untyped(node: Node) -> bool:
    return node.keys().isdisjoint(("type", "$ref", "ref", *_UNIONS))


def _keywords(schema: Schema, refused: str, *, unsure: bool = False) -> Iterator[Flaw]:
    whose = "a strict tool" if schema.strict else "the schema"
    for key in refused.split():
        if any(key in node for node in schema.nodes):
            yield Flaw(f"{whose} cannot have `{key}`", unsure=unsure)


def malformed(schema: Schema) -> Iterator[Flaw]:
    """What is no JSON Schema of draft 2020-12 at all."""
    for node in schema.nodes:
        kinds = node.get("type", [])
        for kind in kinds if type(kinds) is list else [kinds]:
            if kind not in _TYPES:
                yield Flaw("{} is not a type of JSON Schema", kind)
        for key, value in node.items():
            if key in _JSON_TYPES_OF_KEYWORD and type(value) not in _JSON_TYPES_OF_KEYWORD[key]:
                yield Flaw(f"`{key}` cannot be {{}}", value)
            elif key in _UNIONS and not value:
                yield Flaw(f"`{key}` is empty")
        for name, value in as_object(node.get("properties")).items():
            if type(value) not in (dict, bool):
                yield Flaw("the property {} is not described by a schema", name)
        if len(required := as_list(node.get("required"))) != len(set(map(as_text, required))):
            yield Flaw("`required` names a property twice")


def dangling_refs(schema: Schema) -> Iterator[Flaw]:
    for node in schema.nodes:
        if as_text(node.get("$ref")).startswith("#/") and _target_of(node, schema) is None:
            yield Flaw("the reference {} points at nothing", node["$ref"], unsure=not schema.strict)


def object_root(schema: Schema) -> Iterator[Flaw]:
    if as_object(schema.root).get("type") != "object":
        yield Flaw('the schema does not have `"type": "object"`')


def plain_root(schema: Schema) -> Iterator[Flaw]:
    for key in _UNIONS:
        if as_object(schema.root).get("type") == "object" and key in schema.root:
            yield Flaw(f"the schema has `{key}` at its top level")


def stated_root(schema: Schema) -> Iterator[Flaw]:
    """As `object_root`, where a tool may do without a schema, and an untyped one has been seen to pass."""
    if schema.root:
        sure = not isinstance(schema.root, dict) or not schema.root.keys().isdisjoint(("type", "$ref", *_UNIONS))
        yield from (flaw._replace(unsure=not sure) for flaw in object_root(schema))


def bare_arrays(schema: Schema) -> Iterator[Flaw]:
    for node in schema.nodes:
        if has_type(node, "array") and node.get("items") is None:
            yield Flaw("an array in the schema has no `items`", unsure="prefixItems" in node)


def untyped(schema: Schema) -> Iterator[Flaw]:
    for node in schema.nodes[1:]:
        if _is_untyped(node):
            yield Flaw("a part of the schema has no `type`", unsure=not node)


def undefined_required(schema: Schema) -> Iterator[Flaw]:
    for node in schema.nodes:
        for name in as_list(node.get("required")):
            if as_text(name) not in as_object(node.get("properties")):
                yield Flaw("{} is required, but is not among the properties", name)


def boolean_schemas(schema: Schema) -> Iterator[Flaw]:
    for node in schema.nodes:
        if any(type(one) is bool for one in [node.get("items"), *as_object(node.get("properties")).values()]):
            yield Flaw("`true` or `false` stands in place of a schema")


def closed_if_strict(schema: Schema) -> Iterator[Flaw]:
    for node in schema.nodes if schema.strict else ():
        is_object = has_type(node, "object") or (node is schema.root and not node)
        if is_object and (others := node.get("additionalProperties")) is not False:
            # The reports are of objects that are left open, not of maps with typed values.
            is_map = isinstance(others, dict) and not node.get("properties")
            yield Flaw("an object of a strict tool lacks `additionalProperties: false`", unsure=is_map)


def required_if_strict(schema: Schema) -> Iterator[Flaw]:
    for node in schema.nodes if schema.strict else ():
        if node.get("additionalProperties") is False and optional_in(node):
            yield Flaw("an object of a strict tool does not require all its properties")


def _formats(schema: Schema, taken: tuple[str, ...]) -> Iterator[Flaw]:
    for node in schema.nodes:
        if has_type(node, "string") and (form := as_text(node.get("format"))) and form not in taken:
            yield Flaw(f"{'a strict tool' if schema.strict else 'a string'} cannot have the format {{}}", form)


def _is_recursive(schema: Schema) -> bool:
    """Whether some references are left once all that lead nowhere further are peeled off."""
    targets = {as_text(node["$ref"]): _target_of(node, schema) for node in schema.nodes if "$ref" in node}
    leads = {ref: {as_text(node.get("$ref")) for node in read_schema(to).nodes} for ref, to in targets.items()}
    while ends := [ref for ref, onward in leads.items() if onward.isdisjoint(leads)]:
        for ref in ends:
            del leads[ref]
    return bool(leads)


def claude(schema: Schema) -> Iterator[Flaw]:
    for name in as_object(as_object(schema.root).get("properties")):
        if not _PROPERTY_NAME.fullmatch(name):
            yield Flaw(f"the parameter {{}} does not match {_PROPERTY_NAME.pattern}", name)
    if not schema.strict:
        return
    yield from _keywords(schema, "minimum maximum exclusiveMinimum exclusiveMaximum multipleOf maxItems oneOf")
    yield from _keywords(schema, "minLength maxLength uniqueItems propertyNames not", unsure=True)
    yield from _formats(schema, (*_FORMATS, "uri"))
    if any(node.get("minItems", 0) not in (0, 1) for node in schema.nodes):
        yield Flaw("a strict tool cannot have `minItems` above 1")
    if _is_recursive(schema):
        yield Flaw("a strict tool cannot have a recursive schema")


def stated_properties(schema: Schema) -> Iterator[Flaw]:
    root = as_object(schema.root)
    if root.get("type") == "object" and root.keys().isdisjoint(("properties", "additionalProperties", *_UNIONS)):
        yield Flaw("the schema's object has no `properties`, not even empty ones", unsure=True)


def openai(schema: Schema) -> Iterator[Flaw]:
    root = as_object(schema.root)
    for key in root.keys() & {"enum", "not"}:
        yield Flaw(f"the schema has `{key}` at its top level", unsure=True)
    for node in schema.nodes:
        pattern = as_text(node.get("pattern"))
        if _LOOKAROUND.search(pattern) or _NOT_IN_PYTHON.search(pattern):
            yield Flaw("the pattern {} looks around, or names a group or a class", pattern, unsure=not schema.strict)
        if schema.strict and "$ref" in node and len(node) > 1 and node is not root:
            yield Flaw("a strict tool cannot have {} beside `$ref`", min(node.keys() - {"$ref"}))
    if schema.strict:
        yield from _keywords(schema, "oneOf allOf not if dependentRequired propertyNames uniqueItems")
        yield from _keywords(schema, "patternProperties minProperties maxProperties contains", unsure=True)
        yield from _formats(schema, _FORMATS)
        yield from undefined_required(schema)
        yield from doubted(untyped)(schema)


def gemini_keys(schema: Schema, also: tuple[str, ...] = ()) -> Iterator[Flaw]:
    """What the `Schema` message of `parameters` has no field for."""
    for node in schema.nodes:
        plain = {key: key.replace("_", "").lower() for key in node}
        foreign = sorted(key for key in node if not _IN_GEMINI.fullmatch(plain[key]))
        known = [key for key in foreign if _NOT_IN_GEMINI.fullmatch(plain[key]) and plain[key] not in also]
        if foreign:
            yield Flaw("`parameters` cannot have {}", (known or foreign)[0], unsure=not known)
        kind = node.get("type")
        if type(kind) is list:
            yield Flaw("`parameters` cannot have a list of types")
        elif kind is not None and type(kind) is not int and as_text(kind).lower() not in (*_TYPES, "type_unspecified"):
            yield Flaw("{} is not a type that Gemini has", kind)
        for key, wrong in (("items", list), ("properties", list), ("required", bool)):
            if type(node.get(key)) is wrong:
                yield Flaw(f"`{key}` cannot be {{}}", node[key])
    if (root := as_object(schema.root)) and not has_type(root, "object") and "properties" not in root:
        yield Flaw("`parameters` is not of the type object", unsure="type" not in root)
    yield from boolean_schemas(schema)


def gemini_values(schema: Schema) -> Iterator[Flaw]:
    """What Gemini checks once it has read a schema, by whichever wire that came."""
    for node in schema.nodes:
        values = as_list(node.get("enum"))
        if any(type(value) is not str for value in values):
            yield Flaw("an `enum` can hold only strings", unsure=None in values)
        elif "" in values:
            yield Flaw("an `enum` cannot hold the empty string")
        elif not values and (node.get("format") == "enum" or node.get("enum") == []):
            yield Flaw("an `enum` has no values", unsure=True)
        elif values and not has_type(node, "string") and node.get("format") != "enum":
            yield Flaw("only a string can have an `enum`", unsure=True)
        if has_type(node, "object") and not node.get("properties") and node is not schema.root:
            yield Flaw("an inner object has no properties", unsure=True)
        for key, kind in (("items", "array"), ("properties", "object")):
            if node.get(key) and not has_type(node, kind) and node is not schema.root:
                yield Flaw(f"`{key}` needs the type {kind} beside it", unsure=not node.get("type"))
    yield from undefined_required(schema)
    yield from doubted(untyped, lambda whole: _formats(whole, ("enum", "date-time")))(schema)


def vertex(schema: Schema) -> Iterator[Flaw]:
    """Vertex's own `Schema` has a few more fields, which only warn."""
    yield from gemini_keys(schema, also=("additionalproperties", "$ref", "$defs"))
    if any(len(node) > 1 and (node.get("anyOf") or node.get("any_of")) for node in schema.nodes):
        yield Flaw("`anyOf` has other keywords beside it", unsure=True)


def moonshot(schema: Schema) -> Iterator[Flaw]:
    for node in schema.nodes:
        if "type" in node and ("anyOf" in node or "$ref" in node):
            beside = "anyOf" if "anyOf" in node else "$ref"
            yield Flaw(f"the schema has `type` beside `{beside}`, and not within that alone", unsure=True)
        if (ref := as_text(node.get("$ref"))) not in ("", "#") and not ref.startswith("#/$defs/"):
            yield Flaw("the reference {} does not start with `#/$defs/`", ref)
        elif ref and (twice := node.keys() & as_object(_target_of(node, schema)).keys() - {"$ref", "type"}):
            yield Flaw("{} stands both beside a `$ref` and in its target", min(twice))
        if None in as_list(node.get("enum")) and not has_type(node, "null"):
            yield Flaw("an `enum` holds null, which its `type` does not allow", unsure=True)
    if _is_recursive(schema):
        yield Flaw("the schema is recursive", unsure=True)


def xai(schema: Schema) -> Iterator[Flaw]:
    for node in schema.nodes:
        for value in as_list(node.get("enum")):
            if value is None or "/" in as_text(value):
                yield Flaw("an `enum` holds null, or a string with a slash", unsure=True)
    yield from _keywords(schema, "minContains maxContains", unsure=True)
    yield from doubted(boolean_schemas, plain_root)(schema)


def ollama(schema: Schema) -> Iterator[Flaw]:
    """Ollama reads the top of a schema into types of its own."""
    for key, kind in (("properties", dict), ("required", list)):
        if (value := as_object(schema.root).get(key)) is not None and type(value) is not kind:
            yield Flaw(f"`{key}` cannot be {{}}", value)


def groq(schema: Schema) -> Iterator[Flaw]:
    if any("required" in node and not node.get("properties") and has_type(node, "object") for node in schema.nodes):
        yield Flaw("an object has `required`, but no properties", unsure=True)
