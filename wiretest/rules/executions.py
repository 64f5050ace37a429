"""What a Conductor server loses between a tool's task and the model's next turn.

These only warn: they rest on the server's source and on no run of it, and the code under test cannot mend them.
"""

from collections.abc import Iterator
from typing import Any

from wiretest.conversation import media
from wiretest.conversation.jsontext import as_object, as_text, strings_in
from wiretest.conversation.outcomes import MEDIA
from wiretest.conversation.parts import ToolResult, ToolUse
from wiretest.rules import examples as ex
from wiretest.rules.rule import Fault, Place, Scope, rule
from wiretest.rules.where import Where
from wiretest.wires.conductor import Execution
from wiretest.wires.conductor.tasks import LLM

_SOURCE = "conductor-oss/conductor v3.32.1, AgentChatCompleteTaskMapper.java and LLMHelper.java"
_SCOPES = [Scope(Where("conductor"), "A", _SOURCE, effect="lost", unsettled=True)]
_DONE = {"result": "Done."}
_TIMED_OUT: ex.Json = {"status": "COMPLETED_WITH_ERRORS", "reasonForIncompletion": "Timed out."}


def _execution(output: ex.Json, passed_on: ex.Json | None = None, name: str = ex.TOOL, **fields: Any) -> ex.Example:
    def task(kind: str, reference: str, **rest: Any) -> ex.Json:
        return {"taskType": kind, "referenceTaskName": reference, "status": "COMPLETED", **rest}

    call = {"taskReferenceName": "call_1", "name": ex.TOOL}
    message = {"role": "tool", "toolCalls": [{**call, "name": name, "output": passed_on or output}]}
    tasks = [
        task(LLM, "agent_llm__1", outputData={"toolCalls": [call]}),
        task(ex.TOOL, "call_1__1", outputData=output, **fields),
        task(LLM, "agent_llm__2", inputData={"messages": [message]}),
    ]
    return ex.Example("http://localhost:8080/api/workflow/1", {"workflowId": "1", "tasks": tasks}, fetched=True)


def _passed_on(execution: Execution) -> Iterator[tuple[ToolUse, ToolResult, str, dict[str, Any]]]:
    """Each call and its task's result, with the path and the value of the entry that the next turn got for it."""
    for step in execution.steps:
        for result, call in step.call_of.items():
            if entry := execution.passed_on.get(call):
                yield call, result, entry.path, entry.value


@rule(
    "task-error-hidden",
    Execution,
    help="catch the exception in the tool, and return what went wrong as its output",
    scopes=_SCOPES,
    bad=_execution({}, **_TIMED_OUT),
    good=_execution({}, {"status": "FAILED", "error": "Timed out."}, **_TIMED_OUT),
)
def task_error_hidden(execution: Execution, at: Place) -> Iterator[Fault]:
    """A Conductor tool task failed, and the model's next turn gets its last attempt as a success.

    An optional task that runs out of retries ends as `COMPLETED_WITH_ERRORS`. The server passes that on like any
    completed task: with its output, which is empty for a worker that raised, and without the reason.
    """
    for call, result, path, entry in _passed_on(execution):
        output = as_object(entry.get("output"))
        if result.raw["status"] != "COMPLETED" and not (output.get("error") or output.get("status") == "FAILED"):
            yield Fault(f"{path}.output", "the next turn gets the failed last attempt as a success", output, call)


@rule(
    "task-media-as-text",
    Execution,
    item=MEDIA,
    help="store the file and return its address, or say in words what it shows",
    scopes=_SCOPES,
    bad=_execution({"content": [{"type": "image", "data": ex.PNG, "mimeType": "image/png"}]}),
    good=_execution({"result": "https://example.com/checkout.png"}),
)
def task_media_as_text(execution: Execution, at: Place) -> Iterator[Fault]:
    """A Conductor tool task returned an image or another file, and the model's next turn gets it as base64 text.

    The server writes each tool's output as JSON text, and that includes the image blocks of an MCP tool.
    """
    for call, _, path, entry in _passed_on(execution):
        strings = strings_in(entry.get("output"), f"{path}.output")
        files = ((place, text, file) for place, text in strings for file in media.embedded_in(text))
        if found := next(files, None):
            place, text, file = found
            yield Fault(place, f"the next turn gets the {media.kind_of(file.media_type)} as text", text, call)


@rule(
    "task-result-renamed",
    Execution,
    help="on a provider that pairs results by name, such as Gemini, make the tool a worker",
    scopes=_SCOPES,
    bad=_execution(_DONE, name="CALL_MCP_TOOL"),
    good=_execution(_DONE),
)
def task_result_renamed(execution: Execution, at: Place) -> Iterator[Fault]:
    """The model's next turn gets a Conductor tool's result under the name of its task, not of the tool.

    The server takes the name from the task's definition, such as `CALL_MCP_TOOL` or `planner_agent_wf`. A provider
    that pairs results by id never sees it.
    """
    for call, _, path, entry in _passed_on(execution):
        name = as_text(as_object(entry.get("inputParameters")).get("method")) or entry.get("name")
        if name and name != call.name:
            yield Fault(f"{path}.name", f"the next turn gets the result under the name {at.shown(name)}", about=call)
