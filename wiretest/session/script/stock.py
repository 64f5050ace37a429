"""The stock answer to a request that no step is for: a few words, or the least that its JSON schema allows."""

import json
import math
import random
import re
from typing import Any

from wiretest.conversation.diagnostic import diagnostic, subject
from wiretest.conversation.exchange import Exchange
from wiretest.conversation.jsontext import as_list, as_object, as_text
from wiretest.session.ledger import Miss
from wiretest.wires import WIRES

STOCK_TEXT = "A stock answer."
_MOST_VALUES = 10_000
"""Values and characters in one answer. A schema can ask for any number, or for a value that holds itself."""
_FORMATS = {
    "date-time": "2026-01-01T00:00:00Z",
    "date": "2026-01-01",
    "time": "00:00:00Z",
    "duration": "P1D",
    "email": "stock@example.com",
    "hostname": "example.com",
    "ipv4": "192.0.2.1",
    "ipv6": "2001:db8::1",
    "uri": "https://example.com/",
    "uuid": "00000000-0000-4000-8000-000000000000",
}


def stock_answer(exchange: Exchange) -> str:
    schema = WIRES[exchange.wire or ""].answer_schema(exchange.prompt)
    if schema is None:
        return STOCK_TEXT
    try:
        return json.dumps(_Sample(schema).of(schema or {"type": "object"}), allow_nan=False)
    except (ArithmeticError, LookupError, RecursionError, TypeError, ValueError, re.error):
        headline = f"{subject('', exchange.wire, exchange.index)}: no stock answer could be made for its JSON schema"
        raise Miss(diagnostic(headline, help="give the answer as `script(..., side=)`")) from None


class _Sample:
    def __init__(self, root: Any) -> None:
        self._root = root
        self._left = _MOST_VALUES

    def of(self, given: Any, nth: int = 0, within: tuple[str, ...] = ()) -> Any:
        """`nth` tells a list's items apart. `within` holds the references that are being followed."""
        self._spend(1)
        # Gemini's SDKs spell keywords either way.
        schema = {re.sub("_(.)", lambda match: match[1].upper(), key): item for key, item in as_object(given).items()}
        if reference := as_text(schema.pop("$ref", None) or schema.pop("ref", None)):
            if reference in within:
                raise RecursionError
            return self.of(_merged(self._target(reference), schema), nth, (*within, reference))
        if members := as_list(schema.pop("allOf", None)):
            for member in map(as_object, members):
                schema = _merged(schema, self._target(member["$ref"]) if "$ref" in member else member)
            return self.of(schema, nth, within)
        if "const" in schema:
            return schema["const"]
        if choices := as_list(schema.get("enum")):
            return choices[nth % len(choices)]
        kind = schema.get("type")
        options = schema.pop("anyOf", None) or schema.pop("oneOf", None) or [{"type": one} for one in as_list(kind)]
        options = options or ([{}, {"type": "null"}] if schema.pop("nullable", None) else [])
        for option in options:
            try:
                return self.of(_merged(schema, as_object(option)), nth, within)
            except RecursionError:
                continue
        if options:
            raise RecursionError
        implied = "object" if "properties" in schema else "array" if "items" in schema else "string"
        return self._of_kind(as_text(kind).lower() or implied, schema, nth, within)

    def _of_kind(self, kind: str, schema: dict[str, Any], nth: int, within: tuple[str, ...]) -> Any:
        match kind:
            case "object":
                known, others = as_object(schema.get("properties")), schema.get("additionalProperties")
                names = dict.fromkeys(as_list(schema.get("required")))
                spare = iter([*known, *(f"key{number}" for number in range(self._spend(schema.get("minProperties"))))])
                while len(names) < int(schema.get("minProperties", 0)):
                    names[next(spare)] = None
                return {name: self.of(known.get(name, others), nth, within) for name in names}
            case "array":
                items = as_list(schema.get("prefixItems"))
                items = items + [schema.get("items")] * (self._spend(schema.get("minItems")) - len(items))
                return [self.of(item, nth + index, within) for index, item in enumerate(items)]
            case "integer" | "number":
                return _number(schema, nth, is_whole=kind == "integer")
            case "boolean":
                return bool(nth % 2)
            case "null":
                return None
        return self._string(schema, nth)

    def _string(self, schema: dict[str, Any], nth: int) -> str:
        least, most = self._spend(schema.get("minLength")), int(schema.get("maxLength", _MOST_VALUES))
        text = _FORMATS.get(as_text(schema.get("format"))) or f"{nth or ''}{STOCK_TEXT}".ljust(least, ".")[:most]
        if not (pattern := as_text(schema.get("pattern"))) or re.search(pattern, text):
            return text
        from rstr.xeger import Xeger

        self._spend(math.prod(int(count) or 1 for count in re.findall(r"(\d+),?\}", pattern)) // 100)
        strings = Xeger(random.Random(nth), star_plus_limit=max(3, 2 * least))
        tries = (strings.xeger(pattern) for _ in range(200))
        return next((one for one in tries if least <= len(one) <= most), None) or _unmet()

    def _target(self, reference: str) -> dict[str, Any]:
        target = self._root
        for key in reference.split("/")[1:]:
            target = target[int(key) if isinstance(target, list) else key.replace("~1", "/").replace("~0", "~")]
        return as_object(target)

    def _spend(self, count: Any) -> int:
        self._left -= (spent := max(0, int(count or 0)))
        return spent if self._left >= 0 else _unmet()


def _unmet() -> Any:
    raise ValueError("the schema cannot be met")


def _merged(first: dict[str, Any], second: dict[str, Any]) -> dict[str, Any]:
    both = first | second
    if "properties" in both:
        both["properties"] = as_object(first.get("properties")) | as_object(second.get("properties"))
    return both | {"required": as_list(first.get("required")) + as_list(second.get("required"))}


def _number(schema: dict[str, Any], nth: int, *, is_whole: bool) -> float:
    def is_allowed(value: float) -> bool:
        inside = schema.get("exclusiveMinimum", -math.inf) < value < schema.get("exclusiveMaximum", math.inf)
        return bool(inside and schema.get("minimum", value) <= value <= schema.get("maximum", value))

    bounds = [schema[key] for key in ("minimum", "exclusiveMinimum", "maximum", "exclusiveMaximum") if key in schema]
    step = schema.get("multipleOf") or 1
    near = [(int(bound // step) + offset) * step for bound in [1, *bounds] for offset in (nth, nth + 1, -nth - 1, 0)]
    between = [] if is_whole or "multipleOf" in schema or not bounds else [(min(bounds) + max(bounds)) / 2]
    fitting = [value for value in [*near, *between] if is_allowed(value) and not (is_whole and value % 1)]
    return fitting[0] if fitting else _unmet()
