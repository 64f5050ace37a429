"""Rewrites the compatibility page's part for coding agents, or for the gateway. `scripts/agents` calls it."""

import json
import sys
from pathlib import Path

from wiretest.scenarios.matrix import markdown_section

HEADING = "## Coding agents\n"
AGENTS = {
    "pi": ("pi", "The MCP server has `exposure: direct`."),
    "opencode": ("opencode", "The Chat Completions model is declared as taking images and PDFs."),
    "codex": ("Codex", "It uses its default transport, a WebSocket, and a model that it does not run in code mode."),
    "gemini": ("Gemini CLI", "It reaches the tools through `wiretest mcp`."),
}
INTRODUCTION = """
What four coding agents send after a call of an MCP tool. `scripts/agents` generates this part from a run of
[`wiretest conform`](conform.md) on each. As above, a script answered every request, and the kinds and reasons of the
losses are model-labelled. Each agent chooses whether to stream. Its own tools, such as reading a file, can take another
path than MCP results do, and are not judged here. A *deliberate limit* is one that the agent tells the model of.
"""
GATEWAY_HEADING = "## LiteLLM's proxy\n"
GATEWAY_INTRODUCTION = """
What `{}` loses between a client's wire and a provider's, with
[this configuration](../examples/agents/litellm.yaml). `scripts/agents litellm` generates this part from a run of
[`wiretest conform --gateway`](conform.md#gateways). A script answered every request, and the reasons are
model-labelled. It is not blamed for what the client's wire cannot say, such as an error flag on Chat Completions.
"""


def gateway_sections(matrices):
    yield GATEWAY_HEADING + GATEWAY_INTRODUCTION.format((matrices / "package").read_text().strip())
    cells = json.loads((matrices / "litellm.json").read_bytes())["cells"]
    for wire in sorted({cell["wire"].split()[0] for cell in cells}):
        own = [cell for cell in cells if cell["wire"].split()[0] == wire]
        yield f"## LiteLLM's proxy, from {wire}\n\n{markdown_section(own)}"


def sections(matrices):
    yield HEADING + INTRODUCTION
    for name, (title, note) in AGENTS.items():
        cells = [
            cell | {"test": name, "variant": path.stem}
            for path in sorted((matrices / name).glob("*.json"))
            for cell in json.loads(path.read_bytes())["cells"]
        ]
        package = (matrices / name / "package").read_text().strip()
        about = f"`{package}`, by this [launcher](../examples/agents/{name}.sh). {note}"
        yield f"## {title}\n\n{about}\n\n{markdown_section(cells)}"


if __name__ == "__main__":
    matrices, page = map(Path, sys.argv[1:])
    above, heading, gateway = page.read_text("utf-8").partition(f"\n{GATEWAY_HEADING}")
    if (matrices / "litellm.json").exists():
        text = "\n".join([above, *gateway_sections(matrices)])
    else:
        text = "\n".join([above.partition(f"\n{HEADING}")[0], *sections(matrices)]) + heading + gateway
    page.write_text(text, "utf-8", newline="\n")
    print(f"Wrote {page}.")
