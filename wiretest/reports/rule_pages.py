"""The rules' manual, for the terminal and as Markdown. Both come from the text that each rule carries."""

import json
import textwrap
from typing import Any

from wiretest.conversation.media import conceal
from wiretest.rules import Rule
from wiretest.rules.catalogue import FAMILIES
from wiretest.rules.examples import Example
from wiretest.rules.rule import Scope
from wiretest.rules.where import Where
from wiretest.wires.text.commands import SCHEME

_WIDTH = 100
_INTRODUCTION = """\
# Rules

<!-- Written by `wiretest rules --markdown > docs/rules.md`. Edit the rules in wiretest/rules/ instead. -->

wiretest judges each request that a test sends, and each one in the recordings given to `wiretest check`. Rules look at
the request and at earlier responses, never at the status that the request got. A fault is reported once, however many
requests repeat it. `wiretest rules NAME` prints one rule, and `allow=["NAME"]` on the marker waives it.

| Term | Meaning |
|---|---|
| error | Fails the test. Needs evidence of grade A or B for this wire, provider and model. |
| warning | Is reported and fails nothing: the evidence is thin, or the provider has also been seen to accept it. |
| rejected | The provider refuses the request. |
| lost | The model does not get something, whatever status the provider answers with. |
| grade A | A recorded response, the vendor's docs, types or source, or a loss that the traffic itself shows. |
| grade B | Several public reports, of which a sample is cited. `owner/repo#N` is a GitHub issue or pull request. |
| grade C | One report, or inference. |
| basis | A finding's last line: its grade and source. A reads "certain", B "likely" and C "possible". |

The evidence is public material as of January 2027. No provider was called to confirm it.

## Where a rule applies

In each rule's table the first row that fits the request decides, and with no such row the rule is silent. The row gives
the highest severity; a rule's text names the cases that only warn.

| Host | Provider that the rules assume |
|---|---|
| A provider's own | That provider, but none for other vendors' models on Azure or Bedrock's compatible endpoints. |
| Loopback | The one that alone uses the model's name, such as `gpt-5`. For a name like `test-model`, the wire's own. |
| Any other | The one that alone uses the model's name. Faults that gateways repair (marked `*`) only warn. |
| Unknown, with an open model | None, since servers such as vLLM accept nearly anything. Losses are still errors. |

The Gemini, Converse, Cohere and Ollama wires have their own provider's rules on every host. Examples show media as a
label in place of its base64.

A model newer than any that a row names counts as the newest of its family. An alias such as `gemini-flash-latest`
counts as the version that its earlier response names, or else as the newest. Until one of its calls has been seen,
rows that go by version only warn.
"""


def rule_list() -> str:
    """Each family, with a line for each of its rules."""
    width = max(len(rule.name) for family in FAMILIES.values() for rule in family)
    sections = (
        "\n".join([title, *(f"  {rule.name:<{width}}  {rule.summary}" for rule in family)])
        for title, family in FAMILIES.items()
    )
    return "\n\n".join(
        [*sections, "`wiretest rules NAME` explains one rule, and `wiretest quirks` lists the ways to stream."]
    )


def rule_page(rule: Rule) -> str:
    paragraphs = [
        textwrap.fill(paragraph, _WIDTH, break_on_hyphens=False) for paragraph in rule.explanation.split("\n\n")
    ]
    scopes = [f"  {where}: {verdict}\n    {evidence}" for where, verdict, evidence in _rows(rule)]
    return "\n\n".join(
        [
            rule.name,
            *paragraphs,
            f"Help: {rule.help}.",
            "\n".join(["Where it applies, and the source of that (the first that fits decides):", *scopes]),
            *(["* A warning behind a remote gateway."] if any(scope.repairable for scope in rule.scopes) else []),
            f"Bad:\n{textwrap.indent(_example(rule.bad), '  ')}",
            f"Good:\n{textwrap.indent(_example(rule.good), '  ')}",
        ]
    )


def manual() -> str:
    """The page docs/rules.md."""
    index = ["## All rules", "", "| Rule | Finds |", "|---|---|"]
    index += [f"| [`{rule.name}`](#{rule.name}) | {rule.summary} |" for family in FAMILIES.values() for rule in family]
    sections = [_INTRODUCTION.rstrip(), "\n".join(index)]
    for title, family in FAMILIES.items():
        sections += [f"## {title}", *map(_markdown, family)]
    return "\n\n".join(sections)


def _markdown(rule: Rule) -> str:
    rows = ["| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |" for row in _rows(rule)]
    return "\n\n".join(
        [
            f"### {rule.name}",
            rule.explanation,
            f"Help: {rule.help}.",
            "\n".join(["| Where | Finding | Source |", "|---|---|---|", *rows]),
            "<details><summary>A bad and a good request</summary>",
            f"Bad:\n\n```text\n{_example(rule.bad)}\n```",
            f"Good:\n\n```text\n{_example(rule.good)}\n```",
            "</details>",
        ]
    )


def _rows(rule: Rule) -> list[tuple[str, str, str]]:
    rows = [(_place(scope.where, first=not index), *_evidence(scope)) for index, scope in enumerate(rule.scopes)]
    return list(dict.fromkeys(rows))


def _evidence(scope: Scope) -> tuple[str, str]:
    verdict = f"{scope.severity}{'*' if scope.repairable and scope.severity == 'error' else ''}, {scope.effect}"
    quote = f': "{scope.says}"' if scope.says else ""
    return verdict, f"Grade {scope.grade}. {scope.source}{quote}"


def _place(where: Where, *, first: bool) -> str:
    words = [", ".join(where.wires.split())] if where.wires else []
    if where.providers:
        words.append(f"at {', '.join(where.providers.split())}")
    if where.models:
        words.append(f"for models matching `{where.models}`")
    if where.gemini:
        start, end = where.gemini
        words.append(f"from Gemini {start}" if start else f"before Gemini {end}")
    return " ".join(words) or ("everywhere" if first else "anywhere else")


def _example(example: Example) -> str:
    """The request, with a line for each field and for each item of the history."""
    lines = [f"earlier response: {_json(example.earlier_reply)}"] if example.earlier_reply else []
    lines += [f"earlier request: {_json(example.earlier_fields)}"] if example.earlier_fields else []
    verb = "response to GET" if example.fetched else "EXEC" if example.url.startswith(SCHEME) else "POST"
    lines.append(f"{verb} {example.url}")
    lines += [f"{name}: {value}" for name, value in (example.headers or {}).items()]
    *fields, (history_key, history) = example.body.items()
    lines.append("{" + "".join(f"{_json(key)}: {_json(value)}, " for key, value in fields).rstrip())
    lines += [f" {_json(history_key)}: [", ",\n".join(f"  {_json(item)}" for item in history) + "]}"]
    return "\n".join(lines)


def _json(value: Any) -> str:
    return conceal(json.dumps(value))
