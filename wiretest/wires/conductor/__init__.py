"""Conductor agent executions. The server talks to the model itself, so the run is read from its response.

The model's tasks say what was called, and each call's task says what came of it.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NoReturn

from wiretest.conversation import jsontext
from wiretest.conversation.exchange import Exchange, Prompt, Reply, Step
from wiretest.conversation.http import Request, Response
from wiretest.conversation.jsontext import as_object, as_text
from wiretest.conversation.parts import Data, Message, Part, Role, Text, ToolUse
from wiretest.errors import WiretestError
from wiretest.wires.base import Wire
from wiretest.wires.blocks import each_object
from wiretest.wires.conductor.tasks import LLM, Task, check_execution, claim_tasks, is_execution, last_attempts
from wiretest.wires.conductor.tools import infer_call, is_handoff, read_result

_PATH = re.compile(r"(?<!/metadata)/workflow/(?!search(?:-v2|-by-tasks.*)?\Z)[^/]+/?\Z")
_WITHOUT_TASKS = re.compile(r"(?:^|&)includeTasks=false", re.IGNORECASE)
_ROLES: dict[str, Role] = {"system": "system", "assistant": "assistant", "tool_call": "assistant", "tool": "tool"}
_RETRY = re.compile(r"_retry\d+\Z")
_TRANSFER = "_transfer_to_"
_ENDINGS = {"COMPLETED": "done", "FAILED": "error", "TERMINATED": "error", "TIMED_OUT": "error"}


@dataclass(eq=False, slots=True, repr=False)
class Execution(Prompt):
    """A whole run. `raw` is the body of the response."""

    id: str = ""
    status: str = ""
    steps: list[Step] = field(default_factory=list)
    handoffs: list[str] = field(default_factory=list)
    """The agents to which it passed the conversation."""
    passed_on: dict[ToolUse, Data] = field(default_factory=dict)
    """For a call, the entry in the model's next task that stands for its last attempt."""

    @property
    def ending(self) -> str | None:
        """How the run ended, `done` or `error`, or `None` while it runs."""
        return _ENDINGS.get(self.status)

    @property
    def reason(self) -> Any:
        """Why it did not complete."""
        return self.raw.get("reasonForIncompletion")

    @property
    def is_nested(self) -> bool:
        """Whether another execution started it."""
        return bool(self.raw.get("parentWorkflowId"))


class Conductor(Wire):
    name = "conductor"
    is_model = False
    payload_keys = frozenset({"outputData"})

    def recognises(self, request: Request) -> bool:
        """Whether the path fits. Only the response can tell Conductor from another service with such a path."""
        return request.method == "GET" and bool(_PATH.search(request.path)) and not _WITHOUT_TASKS.search(request.query)

    def read_request(self, request: Request, earlier: Sequence[Exchange]) -> Prompt:
        return Prompt("", [])

    def read_message(self, item: Any, path: str) -> Message:
        text = as_text(as_object(item).get("message"))
        role = _ROLES.get(as_text(as_object(item).get("role")), "user")
        return Message(path, role, [Text(f"{path}.message", text)] if text else [], item)

    def read_reply(self, response: Response) -> Reply:
        """Give an empty reply, since the model's turns are all in the execution's steps."""
        return Reply()

    def write_reply(self, *_: Any, **__: Any) -> NoReturn:
        raise WiretestError("a script cannot answer for a Conductor server; serve an execution from a loopback stub")

    write_error = write_reply

    def read_execution(self, response: Response) -> Execution | None:
        """Read the execution in a response, or give `None` if it holds none."""
        document = as_object(jsontext.parse(response.body)) if 200 <= response.status < 300 else {}
        if not is_execution(document):
            return None
        check_execution(document)
        tasks = last_attempts(document["tasks"])
        first = next((task for task in tasks if task.kind == LLM), None)
        execution = Execution(
            model=as_text(first.inputs.get("model")) if first else "",
            messages=[],
            raw=document,
            id=as_text(document.get("workflowId")),
            status=as_text(document.get("status")),
            handoffs=[task.tool_name for task in tasks if is_handoff(task)],
        )
        opening = [self.read_message(item, path) for path, item in _history(first)] if first else []
        execution.steps = [Step(answer=opening), *_Turns(execution, tasks).steps()]
        execution.messages = [message for step in execution.steps for message in step.said + step.answer]
        return execution


class _Turns:
    def __init__(self, execution: Execution, tasks: list[Task]) -> None:
        self._execution = execution
        self._agent = as_text(execution.raw.get("workflowName"))
        self._tasks = tasks
        self._free: dict[int, dict[str, Task]] = {0: {}}
        for task in tasks:
            self._free.setdefault(task.turn, {})[task.stem] = task
        self._awaited: dict[str, ToolUse] = {}

    def steps(self) -> list[Step]:
        steps = [(task.turn, self._model_turn(task)) for task in self._tasks if task.kind == LLM]
        told = {turn for turn, _ in steps}
        # Beside the model's tasks, whatever lies outside the loop is the workflow's own doing.
        missing = [turn for turn in self._free if turn not in told and (turn or not told)]
        if missing:
            steps += [(turn, self._inferred_turn(turn)) for turn in missing]
            steps.sort(key=lambda pair: pair[0])
        return [step for _, step in steps if step.said]

    def _model_turn(self, task: Task) -> Step:
        self._note_passed_on(task)
        said = task.outputs.get("result")
        words = [Data(f"{task.path}.outputData.result", said)] if said else []
        return self._answer(task, _read_calls(task.outputs, f"{task.path}.outputData"), words)

    def _inferred_turn(self, turn: int) -> Step:
        tasks = list(self._free[turn].values())
        # The script that dispatches a turn's calls is given them as the model made them.
        for task in tasks:
            if task.kind == "INLINE" and (calls := _read_calls(task.inputs, f"{task.path}.inputData")):
                return self._answer(task, calls, [])
        claimed = {call: task for task in tasks if (call := infer_call(task, self._agent))}
        return _step(tasks[0].path if tasks else "", [], list(claimed), claimed)

    def _answer(self, source: Task, calls: list[ToolUse], words: Sequence[Part]) -> Step:
        claimed = claim_tasks(calls, self._free[source.turn])
        self._awaited |= {task.stem: call for call, task in claimed.items()}
        calls = [call for call in calls if call in claimed or not self._is_transfer(call, source)]
        return _step(source.path, words, calls, claimed)

    def _is_transfer(self, call: ToolUse, source: Task) -> bool:
        """Whether a call without a task is a handoff. A real tool with such a name may just not have run yet."""
        agent, found, _ = call.name.partition(_TRANSFER)
        ours = agent in (self._agent, source.stem.removesuffix("_llm"))
        return bool(found) and (ours or self._execution.status == "COMPLETED")

    def _note_passed_on(self, task: Task) -> None:
        # Backwards, since the last entry is the last attempt, and the latest use of an id that recurs.
        for path, message in reversed(_history(task)):
            if not self._awaited:
                return
            entries = message.get("toolCalls") if message.get("role") == "tool" else []
            for at, entry in each_object(entries, f"{path}.toolCalls"):
                reference = as_text(entry.get("taskReferenceName"))
                if call := self._awaited.pop(reference, None) or self._awaited.pop(_RETRY.sub("", reference), None):
                    self._execution.passed_on[call] = Data(at, entry)
        self._awaited.clear()


def _history(task: Task) -> list[tuple[str, dict[str, Any]]]:
    return [*each_object(task.inputs.get("messages"), f"{task.path}.inputData.messages")]


def _read_calls(holder: dict[str, Any], path: str) -> list[ToolUse]:
    return [
        ToolUse(
            at,
            as_text(call.get("taskReferenceName")),
            as_text(call.get("name")),
            # The server writes the tool's name there, over any argument that the model gave.
            {key: value for key, value in as_object(call.get("inputParameters")).items() if key != "method"},
            raw=call,
        )
        for at, call in each_object(holder.get("toolCalls"), f"{path}.toolCalls")
    ]


def _step(path: str, words: Sequence[Part], calls: list[ToolUse], claimed: dict[ToolUse, Task]) -> Step:
    step = Step([Message(path, "assistant", [*words, *calls])] if words or calls else [], calls=calls)
    for call in calls:
        if call in claimed and (result := read_result(claimed[call], call)):
            step.answer.append(Message(result.path, "tool", [result], result.raw))
            step.results.append(result)
            step.call_of[result] = call
    return step
