"""The tasks of a Conductor execution: checking their form, grouping retries, and finding the one for a call.

Shapes follow the source of conductor-oss/conductor v3.32.1.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from wiretest.conversation.jsontext import as_list, as_object, as_text
from wiretest.conversation.parts import ToolUse
from wiretest.errors import WiretestError
from wiretest.wires.blocks import each_object

LLM = "LLM_CHAT_COMPLETE"
MARKER = "_agent_tool_name"
FETCH_IT = "save the body of `GET /api/workflow/{id}?includeTasks=true`"

_TURN = re.compile(r"__(\d{1,9})\Z")
_INDEX = re.compile(r"_\d+\Z")
_NAMES = ("taskType", "referenceTaskName", "status")
_PAYLOADS = ("inputData", "outputData")
_COUNTS = ("retryCount", "iteration")


@dataclass(eq=False, slots=True)
class Task:
    """The last attempt at a task."""

    path: str
    raw: dict[str, Any]
    kind: str
    stem: str
    """Its reference, less the suffix that a loop adds."""
    turn: int
    """0 outside the agent's loop."""

    @property
    def inputs(self) -> dict[str, Any]:
        return as_object(self.raw.get("inputData"))

    @property
    def outputs(self) -> dict[str, Any]:
        return as_object(self.raw.get("outputData"))

    @property
    def marker(self) -> str:
        """The tool's name, on the static dispatch path only. An agent that is used as a tool has it nested."""
        declared = as_object(self.raw.get("workflowTask")).get("inputParameters")
        places = (self.inputs, self.inputs.get("workflowInput"), declared)
        return next(filter(None, (as_text(as_object(place).get(MARKER)) for place in places)), "")

    @property
    def call_id(self) -> str:
        """The id of the task's call, less the index that the static path adds."""
        return _INDEX.sub("", self.stem) if self.marker else self.stem

    @property
    def tool_name(self) -> str:
        defined = as_text(self.raw.get("taskDefName"))
        if self.kind == "SUB_WORKFLOW":
            defined = defined.removesuffix("_agent_wf")
        return self.marker or as_text(self.inputs.get("method")) or defined or self.kind


def is_execution(document: dict[str, Any]) -> bool:
    """Whether it is meant as one, sound or not. Other products have workflows and tasks too."""
    if any({"taskType", "referenceTaskName"} <= as_object(task).keys() for task in as_list(document.get("tasks"))):
        return True
    return "workflowId" in document and not document.keys().isdisjoint(("tasks", "workflowName", "workflowDefinition"))


def check_execution(document: dict[str, Any]) -> None:
    """Raise for a malformed field. Passing over it would hide a call, and make a wrong report look right."""
    if fault := next(_faults(document), None):
        raise WiretestError(f"the Conductor execution cannot be read: {fault}; {FETCH_IT}")


def _faults(document: dict[str, Any]) -> Iterator[str]:
    tasks = document.get("tasks")
    if not isinstance(tasks, list):
        yield "it has no `tasks`" if tasks is None else "`tasks` is not a list"
        return
    for index, task in enumerate(tasks):
        yield from (f"tasks[{index}]{fault}" for fault in _task_faults(task))
    if tasks and not any("inputData" in task for task in tasks):
        yield "its tasks have no `inputData`, which `/api/agent/execution/{id}` leaves out"


def _task_faults(task: Any) -> Iterator[str]:
    if not isinstance(task, dict):
        yield " is not an object"
        return
    yield from (f".{key} is missing, or is not text" for key in _NAMES if not as_text(task.get(key)))
    yield from (f".{key} is not an object" for key in _PAYLOADS if not isinstance(task.get(key), dict | None))
    for key in _COUNTS:
        if not isinstance(count := task.get(key) or 0, int | float) or count % 1:
            yield f".{key} is not a whole number"
    if task.get("taskType") != LLM:
        return
    outputs = as_object(task.get("outputData"))
    if task.get("externalOutputPayloadStoragePath") and not outputs:
        yield ".outputData, which holds the model's calls, is in external storage and must be put back"
    if not isinstance(calls := outputs.get("toolCalls"), list | None):
        yield ".outputData.toolCalls is not a list"
    for at, call in each_object(calls, ".outputData.toolCalls"):
        if not as_text(call.get("name")):
            yield f"{at} has no name"
        if not isinstance(call.get("inputParameters"), dict | None):
            yield f"{at}.inputParameters is not an object"


def last_attempts(tasks: Sequence[dict[str, Any]]) -> list[Task]:
    """The last attempt at each task, in the order in which they began. Attempts share a reference."""
    found: dict[tuple[str, int], Task] = {}
    for index, raw in enumerate(tasks):
        stem, turn = raw["referenceTaskName"], raw.get("iteration")
        # Ids are opaque, so an ending like the loop's counts only if the iteration does not deny it.
        if (suffix := _TURN.search(stem)) and turn in (None, int(suffix[1])):
            stem, turn = stem[: suffix.start()], int(suffix[1])
        task = Task(f"tasks[{index}]", raw, raw["taskType"], stem, turn or 0)
        known = found.get((stem, task.turn))
        if known is None or (raw.get("retryCount") or 0) >= (known.raw.get("retryCount") or 0):
            found[stem, task.turn] = task
    return list(found.values())


def claim_tasks(calls: Sequence[ToolUse], free: dict[str, Task]) -> dict[ToolUse, Task]:
    """Take each call's task out of `free`, which holds a turn's tasks by stem.

    An id can end in what looks like an index, and two calls can share one, so the surest evidence goes first.
    """

    def as_dispatched(call: ToolUse, index: int) -> Task | None:
        static, dynamic = free.get(f"{call.id}_{index}"), free.get(call.id)
        return static if static and static.marker else dynamic if dynamic and not dynamic.marker else None

    def by_id(call: ToolUse, index: int) -> Task | None:
        indexed = (task for stem, task in free.items() if _INDEX.sub("", stem) == call.id)
        return free.get(call.id) or free.get(f"{call.id}_{index}") or next(indexed, None)

    def by_name(call: ToolUse, index: int) -> Task | None:
        return next((task for task in free.values() if call.name in (task.marker, task.inputs.get("method"))), None)

    claimed: dict[ToolUse, Task] = {}
    finders: tuple[Callable[[ToolUse, int], Task | None], ...] = (as_dispatched, by_id, by_name)
    for find in finders:
        for index, call in enumerate(calls):
            if call not in claimed and (task := find(call, index)):
                claimed[call] = free.pop(task.stem)
    return claimed
