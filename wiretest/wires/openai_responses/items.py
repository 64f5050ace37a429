"""The items of the Responses API, which are the same in a request's `input` and a response's `output`."""

from typing import Any, NamedTuple

from wiretest.conversation.jsontext import as_list, as_object, as_text
from wiretest.conversation.parts import Data, Media, Message, Part, Reasoning, Role, Text, ToolResult, ToolUse, Unknown
from wiretest.wires import blocks
from wiretest.wires.chat_shape import ROLES, read_audio, read_file


class CallShape(NamedTuple):
    """A kind of call that the client answers."""

    call_type: str
    result_type: str
    payload_key: str
    id_prefix: str


SHAPES = {
    "function": CallShape("function_call", "function_call_output", "arguments", "fc"),
    "custom": CallShape("custom_tool_call", "custom_tool_call_output", "input", "ctc"),
    "computer": CallShape("computer_call", "computer_call_output", "action", "cu"),
    "shell": CallShape("shell_call", "shell_call_output", "action", "sh"),
    "local_shell": CallShape("local_shell_call", "local_shell_call_output", "action", "lsh"),
    "apply_patch": CallShape("apply_patch_call", "apply_patch_call_output", "operation", "apc"),
    "tool_search": CallShape("tool_search_call", "tool_search_output", "arguments", "tsc"),
    "video_read": CallShape("video_read_call", "video_read_call_output", "", "vrc"),
    "video_metadata": CallShape("video_metadata_call", "video_metadata_call_output", "", "vmc"),
    "mcp_approval": CallShape("mcp_approval_request", "mcp_approval_response", "arguments", "mcpr"),
}
_KIND_OF_CALL = {shape.call_type: kind for kind, shape in SHAPES.items()}
_KIND_OF_RESULT = {shape.result_type: kind for kind, shape in SHAPES.items()}
_ENVELOPE = ("type", "id", "call_id", "status", "execution")
_MODEL_ITEM_ENDINGS = ("_call", "_output", "_list_tools", "program")


def read_item(item: Any, path: str) -> Message:
    fields = as_object(item)
    item_type = as_text(fields.get("type"))
    if "role" in fields and item_type in ("", "message"):
        return _read_message(fields, path)
    part: Part
    role: Role = "assistant"
    if item_type in _KIND_OF_CALL and not is_provider_run(fields):
        part = _read_call(fields, _KIND_OF_CALL[item_type], path)
    elif item_type in _KIND_OF_RESULT and not is_provider_run(fields):
        role, part = "tool", _read_result(fields, _KIND_OF_RESULT[item_type], path)
    elif item_type == "reasoning":
        texts = [*as_list(fields.get("summary")), *as_list(fields.get("content"))]
        text = "\n".join(as_text(as_object(block).get("text")) for block in texts)
        part = Reasoning(path, text, as_text(fields.get("encrypted_content")), as_text(fields.get("id")), item)
    else:
        role, part = "assistant" if item_type.endswith(_MODEL_ITEM_ENDINGS) else "system", Unknown(path, item)
    return Message(path, role, [part], item)


def is_reference(item: dict[str, Any]) -> bool:
    """Whether the item refers to a stored one. A reference may leave out its type."""
    return item.get("type") == "item_reference" or ("id" in item and not item.get("type") and "role" not in item)


def is_provider_run(item: dict[str, Any]) -> bool:
    """Whether the provider runs this tool, call or result, of a kind that either side can run."""
    if "environment" in item:
        return as_text(as_object(item["environment"]).get("type")).startswith("container")
    if "execution" in item:
        return bool(item["execution"] == "server")
    return as_text(item.get("type")).startswith("tool_search") and not item.get("call_id")


def _read_message(item: dict[str, Any], path: str) -> Message:
    role = ROLES.get(as_text(item["role"]), "user")
    if role == "tool":  # Chat's way to send a result.
        return Message(path, role, [Unknown(path, item)], item)
    parts = blocks.read_content(item.get("content"), f"{path}.content", _read_block)
    if item.get("tool_calls"):
        parts.append(Unknown(f"{path}.tool_calls", item["tool_calls"]))
    return Message(path, role, parts, item)


def _read_call(item: dict[str, Any], kind: str, path: str) -> ToolUse:
    key = SHAPES[kind].payload_key
    arguments = item.get(key)
    if key == "arguments":
        arguments = blocks.decode_arguments(arguments)
    elif not key:
        arguments = {name: value for name, value in item.items() if name not in _ENVELOPE and value is not None}
    elif kind == "computer" and item.get("actions"):
        arguments = {"actions": item["actions"]}
    call_id = as_text(item.get("id" if kind == "mcp_approval" else "call_id"))
    name = as_text(item.get("name")) if kind in ("function", "custom", "mcp_approval") else kind
    return ToolUse(path, call_id, name, arguments, kind, raw=item)


def _read_result(item: dict[str, Any], kind: str, path: str) -> ToolResult:
    call_id, output, at = item.get("call_id"), item.get("output"), f"{path}.output"
    content: list[Part]
    match kind:
        case "computer" if isinstance(output, dict) and output.get("image_url") == "" and not output.get("file_id"):
            content = [Media(at, "image", encoded="", raw=output)]
        case "computer" if isinstance(output, dict):
            content = [_read_image(output, at) or Unknown(at, output)]
        case "shell":
            content = blocks.read_content(output, at, _read_shell_output)
        case "tool_search":
            content = [Data(f"{path}.tools", item.get("tools"))]
        case "video_read" if isinstance(output, dict):
            content = _read_video(output, at)
        case "video_metadata":
            content = [Data(at, output)]
        case "mcp_approval":
            call_id = item.get("approval_request_id")
            content = [Data(path, {key: item[key] for key in ("approve", "reason") if key in item})]
        case _:
            content = blocks.read_content(output, at, _read_block)
    if kind == "local_shell":
        call_id = call_id or item.get("id")
    # On any other result, `status` tells how far the item got and not whether the tool failed.
    can_flag = kind == "apply_patch"
    failed = can_flag and item.get("status") == "failed"
    name, loads_tools = as_text(item.get("name")), kind == "tool_search"
    outcome_failed = any(map(_has_failed, as_list(output))) if kind == "shell" else None
    return ToolResult(path, as_text(call_id), name, content, failed, can_flag, item, loads_tools, outcome_failed)


def _has_failed(command: Any) -> bool:
    outcome = as_object(as_object(command).get("outcome"))
    return outcome.get("type") == "timeout" or bool(outcome.get("exit_code"))


def _read_block(block: dict[str, Any], path: str) -> Part | None:
    match block.get("type"):
        case "input_text" | "output_text":
            return blocks.read_text(block.get("text"), path)
        case "refusal":
            return blocks.read_text(block.get("refusal"), path)
        case "input_image":
            return _read_image(block, path)
        case "input_file":
            return read_file(block, block, path)
        case "input_audio":
            return _read_media(block, "audio", path) or read_audio(block, path)
        case "input_video" | "input_video_reference":
            return _read_media(block, "video", path)
    return None


def _read_image(block: dict[str, Any], path: str) -> Part | None:
    return _read_media(block, "image", path)


def _read_media(block: dict[str, Any], kind: str, path: str) -> Part | None:
    if url := block.get(f"{kind}_url"):
        return blocks.read_media_url(url, kind, block, path)
    return blocks.read_media_id(block.get("file_id") or block.get("video_id"), kind, block, path)


def _read_shell_output(block: dict[str, Any], path: str) -> Part | None:
    texts = [as_text(block.get(key)) for key in ("stdout", "stderr") if key in block]
    return Text(path, "\n".join(filter(None, texts))) if texts else None


def _read_video(output: dict[str, Any], path: str) -> list[Part]:
    frames = blocks.read_content(output.get("frames"), f"{path}.frames", _read_image)
    audio = _read_media(as_object(output.get("audio")), "audio", f"{path}.audio")
    return [*frames, audio] if audio else frames
