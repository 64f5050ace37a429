"""The one-shot output forms of `claude -p` and `codex exec`. Any other program prints its reply as it is."""

import json
import random
import re
import uuid
from dataclasses import replace
from typing import Any

from wiretest.conversation import jsontext
from wiretest.conversation.jsontext import as_list, as_object, as_text
from wiretest.wires.streams import Event
from wiretest.wires.text.commands import OUTPUT_FILE, Command, CommandOutput

_VERSIONS = {"claude": "2.1.0 (Claude Code)", "codex": "codex-cli 0.169.0"}
_STATUS_CHECKS = {("claude", "auth", "status"): '{"loggedIn": true}', ("codex", "login", "status"): "Logged in"}
_CODEX_EVENTS = ("thread.", "turn.", "item.")
_CODEX_USAGE = {
    "input_tokens": 1,
    "cached_input_tokens": 0,
    "cache_write_input_tokens": 0,
    "output_tokens": 1,
    "reasoning_output_tokens": 0,
}
_HARMLESS_IN_INIT = ("type", "subtype", "session_id", "uuid", "model", "permissionMode", "claude_code_version")
_WORKDIR = re.compile(r"^workdir: .*", re.MULTILINE)


def read_output(output: CommandOutput) -> tuple[str, str]:
    """The model's reply, and the id of its conversation if the program printed one."""
    events = _events(output.stdout)
    if result := _claude_result(events):
        structured = result.get("structured_output")
        text = as_text(result.get("result")) if structured is None else json.dumps(structured)
        return text, as_text(result.get("session_id"))
    if any(as_text(event.get("type")).startswith(_CODEX_EVENTS) for event in events):
        items = [as_object(event.get("item")) for event in events if event.get("type") == "item.completed"]
        texts = [as_text(item.get("text")) for item in items if item.get("type") == "agent_message"]
        return "".join(texts[-1:]), next((as_text(one["thread_id"]) for one in events if "thread_id" in one), "")
    return next(iter(output.files.values()), output.stdout).strip(), ""


def has_failed(output: CommandOutput) -> bool:
    events = _events(output.stdout)
    refused = _claude_result(events).get("is_error") or any(event.get("type") == "turn.failed" for event in events)
    return bool(output.exit_code or refused)


def without_machine_details(output: CommandOutput) -> CommandOutput:
    """Redact the user's folder, MCP servers and plugins, which `claude` and `codex` print as they start."""
    lines = output.stdout.split("\n")
    if isinstance(jsontext.parse(output.stdout), list):
        lines = [output.stdout.rstrip("\n"), *([""] if output.stdout.endswith("\n") else [])]
    stdout = "\n".join(_without_init(line) if '"init"' in line else line for line in lines)
    return replace(output, stdout=stdout, stderr=_WORKDIR.sub("workdir: REDACTED", output.stderr))


def _without_init(line: str) -> str:
    value = jsontext.parse(line)
    events = [as_object(event) for event in as_list(value) or [value]]
    inits = [event for event in events if (event.get("type"), event.get("subtype")) == ("system", "init")]
    for init in inits:
        for key in init.keys() - _HARMLESS_IN_INIT:
            init[key] = "REDACTED" if isinstance(init[key], str) else type(init[key])()
    return jsontext.dump(value).decode() if inits else line


def _events(stdout: str) -> list[Event]:
    if '"type"' not in stdout:
        return []
    whole = jsontext.parse(stdout)
    values = map(jsontext.parse, stdout.split("\n")) if whole is None else as_list(whole) or [whole]
    return [value for value in values if isinstance(value, dict)]


def _claude_result(events: list[Event]) -> Event:
    results = (event for event in reversed(events) if event.get("type") == "result")
    return next((event for event in results if event.keys() & {"subtype", "is_error", "session_id", "result"}), {})


def write_side_output(command: Command) -> CommandOutput | None:
    """What a script says to a program that is only asked whether it is there."""
    if command.is_probe:
        return CommandOutput(_VERSIONS.get(command.program, f"{command.program} 1.0.0") + "\n")
    status = next((text for words, text in _STATUS_CHECKS.items() if words == (command.program, *command.argv)), None)
    return CommandOutput(status + "\n") if status else None


def write_output(command: Command, text: str, seed: int, *, failed: bool = False) -> CommandOutput:
    """Print a reply, or if it `failed` an error, in the form that the arguments ask for."""
    made_up = str(uuid.UUID(bytes=random.Random(seed).randbytes(16), version=4))
    conversation = command.resumes or command.value("--session-id") or made_up
    if command.program == "claude":
        return _write_claude(command, text, conversation, failed)
    files = {} if failed else {one.value: text for one in command.arguments if one.value.startswith(OUTPUT_FILE)}
    if command.program == "codex" and command.flags & {"--json", "--experimental-json"}:
        return CommandOutput(_lines(_codex_events(text, conversation, failed)), "", int(failed), files)
    return CommandOutput("", f"ERROR: {text}\n", 1) if failed else CommandOutput(text + "\n", files=files)


def _write_claude(command: Command, text: str, conversation: str, failed: bool) -> CommandOutput:
    form, verbose = command.value("--output-format"), "--verbose" in command.flags
    if form == "stream-json" and not verbose:
        return CommandOutput("", "Error: --output-format=stream-json requires --verbose\n", 1)
    if form not in ("json", "stream-json"):
        return CommandOutput(text + "\n", "", int(failed))
    model, usage = command.value("--model") or "scripted", {"input_tokens": 1, "output_tokens": 1}
    init = {"type": "system", "subtype": "init", "cwd": ".", "model": model, "tools": [], "mcp_servers": []}
    message = {"role": "assistant", "model": model, "content": [{"type": "text", "text": text}], "usage": usage}
    result = {"type": "result", "subtype": "success", "is_error": failed, "result": text, "usage": usage}
    result |= {"duration_ms": 1, "duration_api_ms": 1, "num_turns": 1, "total_cost_usd": 0}
    if "--json-schema" in command.flags and (structured := jsontext.parse(text)) is not None:
        result["structured_output"] = structured
    said: Event = {"type": "assistant", "message": message, "parent_tool_use_id": None}
    events = [{**event, "session_id": conversation} for event in (init, said, result)]
    printed: list[Any] = events if form == "stream-json" else [events] if verbose else events[-1:]
    return CommandOutput(_lines(printed), "", int(failed))


def _codex_events(text: str, conversation: str, failed: bool) -> list[Event]:
    opening: list[Event] = [{"type": "thread.started", "thread_id": conversation}, {"type": "turn.started"}]
    if failed:
        return [*opening, {"type": "error", "message": text}, {"type": "turn.failed", "error": {"message": text}}]
    return [
        *opening,
        {"type": "item.completed", "item": {"id": "item_0", "type": "agent_message", "text": text}},
        {"type": "turn.completed", "usage": _CODEX_USAGE},
    ]


def _lines(values: list[Any]) -> str:
    return "".join(jsontext.dump(value).decode() + "\n" for value in values)
