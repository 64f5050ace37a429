"""What a Conductor tool task shows: its result and, where no task of the model does, the call itself."""

import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import parse_qsl

from wiretest.conversation import media
from wiretest.conversation.http import split_url
from wiretest.conversation.jsontext import as_list, as_object, as_text
from wiretest.conversation.parts import Data, Media, Part, Text, ToolResult, ToolUse, Unknown
from wiretest.conversation.tool_calls import INFERRED
from wiretest.wires import blocks
from wiretest.wires.conductor.tasks import MARKER, Task

_MCP = "CALL_MCP_TOOL"
_UNFINISHED = ("SCHEDULED", "IN_PROGRESS")
_BUILT_IN_TOOL = re.compile(r"HTTP|SUB_WORKFLOW|GENERATE_[A-Z]+|LLM_(INDEX_TEXT|SEARCH_INDEX)|PULL_WORKFLOW_MESSAGES")
_HANDOFF = re.compile(r"_handoff_\d+_|_transfer_")
_INJECTED = ("method", MARKER, "_agent_state", "__humanTaskDefinition")
_STEADY_FIELDS = ("referenceTaskName", "taskType", "status", "retryCount", "reasonForIncompletion")


def read_result(task: Task, call: ToolUse) -> ToolResult | None:
    """Read a task as its call's result, or give `None` while it runs."""
    status, outputs = task.raw["status"], task.outputs
    if status in _UNFINISHED:
        return None
    content = list(_read_output(task))
    if status != "COMPLETED":
        # A worker that raises leaves no output at all.
        key = "reasonForIncompletion" if as_text(task.raw.get("reasonForIncompletion")) else "status"
        content.insert(0, Text(f"{task.path}.{key}", task.raw[key]))
    failed = status != "COMPLETED" or _is_refusal(task) or (task.kind == _MCP and outputs.get("isError") is True)
    return ToolResult(task.path, call.id, "", content, failed, can_flag=True, raw=_without_bookkeeping(task))


def task_type_of(result: ToolResult) -> str:
    """The type of the task behind a result. Empty on any other wire."""
    return as_text(as_object(result.raw).get("taskType"))


def _is_refusal(task: Task) -> bool:
    """Whether the task is the server's own answer to a name that no tool has."""
    return task.kind == "INLINE" and as_object(task.outputs.get("result")).get("is_error") is True


def _read_output(task: Task) -> Iterator[Part]:
    outputs, path = task.outputs, f"{task.path}.outputData"
    if task.kind == _MCP and as_list(outputs.get("content")):
        yield from blocks.read_content(outputs["content"], f"{path}.content", _read_mcp_block)
    elif _is_refusal(task):
        yield Data(f"{path}.result.result", outputs["result"].get("result"))
    elif outputs.get("result") is not None:
        yield Data(f"{path}.result", outputs["result"])
    elif outputs:
        yield Data(path, outputs)
    elif stored := task.raw.get(key := "externalOutputPayloadStoragePath"):
        yield Unknown(f"{task.path}.{key}", {key: stored})
    if task.kind.startswith("GENERATE_"):
        yield from blocks.read_content(as_list(outputs.get("media")), f"{path}.media", _read_file)


def _read_mcp_block(block: dict[str, Any], path: str) -> Part | None:
    if block.get("type") == "resource":
        block, path = as_object(block.get("resource")), f"{path}.resource"
    return blocks.read_text(block.get("text"), path) or _read_file(block, path)


def _read_file(block: dict[str, Any], path: str) -> Media | None:
    media_type = as_text(block.get("mimeType"))
    kind = block["type"] if block.get("type") in ("image", "audio") else media.kind_of(media_type)
    if encoded := as_text(block.get("data") or block.get("blob")):
        return Media(path, kind, media_type, encoded=encoded, raw=block)
    location = as_text(block.get("location"))
    return Media(path, kind, media_type, reference=location, raw=block) if location else None


def _without_bookkeeping(task: Task) -> dict[str, Any]:
    """The task as snapshots and messages show it, with nothing that changes from run to run."""
    outputs = {key: value for key, value in task.outputs.items() if key != "subWorkflowId"}
    if task.kind == "HTTP" and isinstance(response := outputs.get("response"), dict):
        outputs["response"] = {key: value for key, value in response.items() if key != "headers"}
    return {key: task.raw[key] for key in _STEADY_FIELDS if task.raw.get(key)} | {"outputData": outputs}


def is_handoff(task: Task) -> bool:
    return task.kind == "SUB_WORKFLOW" and not task.marker and bool(_HANDOFF.search(task.stem))


def infer_call(task: Task, agent: str) -> ToolUse | None:
    """The call that a task stands for, by its type and marks; `None` for the workflow's own structure."""
    if not (task.marker or _is_unmarked_tool(task, agent)):
        return None
    arguments, exact = _infer_arguments(task)
    kind = "function" if exact else INFERRED
    return ToolUse(f"{task.path}.inputData", task.call_id, task.tool_name, arguments, kind, raw=task.inputs)


def _is_unmarked_tool(task: Task, agent: str) -> bool:
    if task.kind in ("INLINE", "SET_VARIABLE"):
        return _is_refusal(task)
    if task.kind == _MCP or "method" in task.inputs:
        return True
    # The tasks that the server adds by itself are named after the agent.
    if is_handoff(task) or task.stem.startswith(f"{agent}_"):
        return False
    return "_agent_state" in task.inputs or bool(_BUILT_IN_TOOL.fullmatch(task.kind))


def _infer_arguments(task: Task) -> tuple[Any, bool]:
    """The arguments, and whether they are surely the model's. The server drops some, and adds defaults."""
    inputs = task.inputs
    if task.kind == _MCP:
        return inputs.get("arguments") or {}, True
    if task.kind == "HTTP":
        request = as_object(inputs.get("http_request"))
        return request.get("body") or dict(parse_qsl(split_url(as_text(request.get("uri"))).query)), False
    if task.kind == "SUB_WORKFLOW":
        return {"prompt": as_object(inputs.get("workflowInput")).get("prompt")}, False
    if task.kind == "INLINE":
        return {}, False
    return {key: value for key, value in inputs.items() if key not in _INJECTED}, "_agent_state" in inputs
