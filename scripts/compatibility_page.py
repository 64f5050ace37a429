"""Prints docs/compatibility.md from the matrix of a run. `scripts/frameworks` calls it."""

import json
import re
import sys
from collections import defaultdict
from importlib.metadata import version
from pathlib import Path

from wiretest.scenarios.builtin import SETS
from wiretest.scenarios.matrix import markdown_section

FRAMEWORKS = {
    "LangChain": ("test_langchain.py", "Each wire goes through LangChain's package for that provider."),
    "pydantic-ai": ("test_pydantic_ai.py", "It reaches Ollama through Chat Completions, so that has no column."),
    "LiteLLM": ("test_litellm.py", "It has no agent loop, so the adapter has one around `completion`."),
    "OpenAI Agents": ("test_openai_agents.py", "All but the two OpenAI wires go through LiteLLM."),
    "Google ADK": ("test_google_adk.py", "Bedrock, Cohere and Ollama go through LiteLLM."),
}
SET_OF = {scenario.name: name for name, scenarios in SETS.items() for scenario in scenarios}
RESULTS = {"image": "images", "document": "PDFs", "error flag": "error flags"}
COLUMNS = (*RESULTS.values(), "calls in odd streams", "a cut call runs", "history")
AGENTS = "## Coding agents"
INTRODUCTION = """\
# Compatibility

Who loses what: on how many of the wires that it was tried on. Not every loss is a bug; each has its reason below.
[Coding agents](#coding-agents) and a gateway follow the frameworks.

{overview}

`scripts/frameworks` and `scripts/agents` generate this page from runs of the [scenarios](frameworks.md#scenarios).
A script answered every request, so no provider saw them. Where the page says that a provider refuses or ignores
something, that comes from wiretest's [rules](rules.md), which give their evidence. The kinds and reasons of the losses
are model-labelled.

A scenario runs plain and streamed, and a cell says where the two differ; most of the `streams` set has no plain form.
The second provider of `changed-provider` is Anthropic, or OpenAI for Claude. `gemini` is Gemini 3, and `gemini-2` is
Gemini 2.5. [The matrix](frameworks.md#the-matrix) explains the words in the cells; losses are in capitals.

| kind of loss | meaning |
|---|---|
| bug | The framework has the value and the wire could carry it, or the request is one that the provider refuses. |
| documented choice | The framework says that it does this. |
| no notion of failure | The framework cannot mark a result as failed, so it has no flag to lose. |
| convention not followed | Gemini's `error` key is a convention. The model still gets the failure's text. |
| another host's stream | OpenAI never streams so, but the framework's OpenAI client fails on a host that does. |
| limit of the wire | The wire cannot carry the value, and the framework raises an error. |
"""


def overview(cells):
    yield f"| framework | {' | '.join(COLUMNS)} |\n|{'---|' * (len(COLUMNS) + 1)}"
    for title, (file, _) in FRAMEWORKS.items():
        own = [cell for cell in cells if cell["test"].startswith(file)]
        losses = {(cell["variant"], SET_OF[cell["scenario"]], one["loss"]) for cell in own for one in cell["losses"]}
        usual = {loss for _, kind, loss in losses if kind == "results"}
        wires = defaultdict(set)
        for wire, kind, loss in losses:
            # What the `results` set shows already is counted there alone.
            if kind == "results" or loss not in usual:
                wires[column_of(kind, loss)].add(wire)
        tried = len({cell["variant"] for cell in own})
        counts = (f"{len(wires[column])} of {tried}" if wires[column] else "none" for column in COLUMNS)
        yield f"| [{title}](#{title.lower().replace(' ', '-')}) | {' | '.join(counts)} |"


def column_of(kind, loss):
    if kind == "results":
        return next((column for start, column in RESULTS.items() if loss.startswith(start)), "")
    return "history" if kind == "history" else "a cut call runs" if loss == "cut call ran" else "calls in odd streams"


def sections(cells):
    yield INTRODUCTION.format(overview="\n".join(overview(cells)))
    for title, (file, note) in FRAMEWORKS.items():
        own = [cell for cell in cells if cell["test"].startswith(file)]
        yield f"## {title}\n\n[Adapter](../examples/frameworks/{file}). {note}\n\n{markdown_section(own)}"
    packages = re.findall(
        r"^[\w-]+", (Path(__file__).parents[1] / "examples/frameworks/requirements.txt").read_text(), re.MULTILINE
    )
    rows = [f"| {name} | {version(name)} |\n" for name in sorted(packages) if not name.startswith("pytest")]
    yield "## Versions\n\n| package | version |\n|---|---|\n" + "".join(rows)


if __name__ == "__main__":
    page = "\n".join(sections(json.loads(Path(sys.argv[1]).read_bytes())["cells"]))
    _, heading, rest = (
        (Path(__file__).parents[1] / "docs/compatibility.md").read_text("utf-8").partition(f"\n{AGENTS}\n")
    )
    page += heading + rest  # That part is written by `scripts/agents`.
    # Frameworks invent ids anew in each run.
    sys.stdout.buffer.write(re.sub(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", "<uuid>", page).encode())
