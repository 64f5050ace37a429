"""Prints docs/compatibility.md from the matrix of a run. `scripts/frameworks` calls it."""

import json
import re
import sys
from importlib.metadata import version
from pathlib import Path

from wiretest.scenarios.matrix import markdown_section

FRAMEWORKS = {
    "LangChain": ("test_langchain.py", "Each wire goes through LangChain's package for that provider."),
    "pydantic-ai": ("test_pydantic_ai.py", "It reaches Ollama through Chat Completions, so that has no column."),
    "LiteLLM": ("test_litellm.py", "It has no agent loop, so the adapter has one around `completion`."),
    "OpenAI Agents": ("test_openai_agents.py", "All but the two OpenAI wires go through LiteLLM."),
    "Google ADK": ("test_google_adk.py", "Bedrock, Cohere and Ollama go through LiteLLM."),
}
INTRODUCTION = """\
# Framework compatibility

What five agent frameworks send after a tool call. `scripts/frameworks` generates this page from a run of the
[scenarios](frameworks.md#scenarios); do not edit it.

A script answered every request, so no provider saw them. Where the page says that a provider refuses or ignores
something, that comes from wiretest's [rules](rules.md), which give their evidence. The kinds and reasons of the losses
are model-labelled.

Each scenario runs plain and streamed, and a cell says where the two differ. `gemini` is Gemini 3, and `gemini-2` is
Gemini 2.5. [The matrix](frameworks.md#the-matrix) explains the words in the cells; losses are in capitals.

| kind of loss | meaning |
|---|---|
| bug | The framework has the value and the wire could carry it, or the request is one that the provider refuses. |
| documented choice | The framework says that it does this. |
| no notion of failure | The framework cannot mark a result as failed, so it has no flag to lose. |
| convention not followed | Gemini's `error` key is a convention. The model still gets the failure's text. |
| limit of the wire | The wire cannot carry the value, and the framework raises an error. |
"""


def sections(cells):
    yield INTRODUCTION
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
    # Frameworks invent ids anew in each run.
    sys.stdout.buffer.write(re.sub(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", "<uuid>", page).encode())
