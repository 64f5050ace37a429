"""Composes agent executions in the shape that the source of Conductor v3.32.1 gives them. No server made these."""

from dataclasses import dataclass, field
from urllib.parse import urlencode

AGENT = "helpdesk"
TASK_TYPES = {"http": "HTTP", "mcp": "CALL_MCP_TOOL", "agent": "SUB_WORKFLOW", "pdf": "GENERATE_PDF"}


@dataclass
class Use:
    """One call by the model, and how its task went."""

    id: str
    name: str
    arguments: dict = field(default_factory=dict)
    kind: str = "worker"
    """Or a key of `TASK_TYPES`, `unknown` for a name that the model invented, or `transfer`."""
    output: dict = field(default_factory=lambda: {"result": "Done."})
    attempts: tuple = ("COMPLETED",)
    """The status of each attempt."""
    error: str = "the service is down"


def compose(*turns, dynamic=False, status="COMPLETED", id="run-1"):
    """Each turn is a list of `Use`s. The server takes the `dynamic` path for an agent that has an MCP tool."""
    history = [{"role": "user", "message": "Sort out ticket 7."}]
    tasks = [_task("SET_VARIABLE", f"{AGENT}_init_state", 0, {"_agent_state": {}})]
    for turn, uses in enumerate(turns, 1):
        calls = [
            {"taskReferenceName": use.id, "name": use.name, "inputParameters": {**use.arguments, "method": use.name}}
            for use in uses
        ]
        tasks.append(_model_task(turn, history, {"result": [], "toolCalls": calls}))
        tasks.append(_task("INLINE", f"{AGENT}_enrich_tools", turn, {"toolCalls": calls}))
        history.append({"role": "tool_call", "toolCalls": calls})
        for index, use in enumerate(uses):
            if use.kind == "transfer":
                target = use.name.partition("_transfer_to_")[2]
                tasks.append(_task("SUB_WORKFLOW", f"{AGENT}_transfer_{target}", 0, {}, taskDefName=target))
                continue
            marked = not dynamic and use.kind != "unknown"
            reference = f"{use.id}_{index}" if marked else use.id
            for attempt in _attempts(use, reference, turn, {"_agent_tool_name": use.name} if marked else {}):
                tasks.append(attempt)
                history.append(_passed_on(attempt, reference))
        tasks.append(_task("SET_VARIABLE", f"{AGENT}_set_state", turn, {"_agent_state": {}}))
    execution = {"workflowId": id, "workflowName": AGENT, "status": status, "output": {}, "tasks": tasks}
    if status == "COMPLETED":
        execution["output"] = {"result": "Ticket 7 is settled."}
        tasks.append(_model_task(len(turns) + 1, history, execution["output"]))
    elif status != "RUNNING":
        execution["reasonForIncompletion"] = "the run was stopped"
    return execution


def _task(kind, reference, turn, inputs, outputs=None, **fields):
    return {
        "taskType": kind,
        "taskDefName": kind,
        "referenceTaskName": f"{reference}__{turn}" if turn else reference,
        "iteration": turn,
        "status": "COMPLETED",
        "retryCount": 0,
        "inputData": inputs,
        "outputData": outputs or {},
        **fields,
    }


def _model_task(turn, history, outputs):
    return _task("LLM_CHAT_COMPLETE", f"{AGENT}_llm", turn, {"model": "composed", "messages": list(history)}, outputs)


def _attempts(use, reference, turn, marker):
    kind = "INLINE" if use.kind == "unknown" else TASK_TYPES.get(use.kind, use.name)
    defined = {"agent": f"{use.name}_agent_wf", "mcp": kind, "pdf": kind}.get(use.kind, use.name)
    output = {"result": {"result": use.error, "is_error": True}} if use.kind == "unknown" else use.output
    for retry, status in enumerate(use.attempts):
        task = _task(kind, reference, turn, _inputs(use, marker), taskDefName=defined, status=status, retryCount=retry)
        if status == "COMPLETED":
            task["outputData"] = output
        elif status not in ("SCHEDULED", "IN_PROGRESS"):
            task["reasonForIncompletion"] = use.error
        yield task


def _inputs(use, marker):
    return {
        "worker": {**use.arguments, "method": use.name, "_agent_state": {}, **marker},
        "http": {"http_request": {"method": "GET", "uri": f"https://desk.example/?{urlencode(use.arguments)}"}}
        | marker,
        "mcp": {"method": use.name, "arguments": use.arguments, **marker},
        "agent": {"workflowInput": {"prompt": use.arguments.get("request"), **marker}},
        "pdf": {"pageSize": "A4", **use.arguments, "method": use.name, **marker},
        "unknown": {"errorMessage": use.error},
    }[use.kind]


def _passed_on(task, reference):
    """The message that the model's next turn gets for one attempt."""
    failure = {"status": "FAILED", "error": task.get("reasonForIncompletion")}
    entry = {
        "taskReferenceName": f"{reference}_retry{task['retryCount']}" if task["retryCount"] else reference,
        "name": task["taskDefName"],
        "output": failure if task["status"] == "FAILED" else task["outputData"],
    }
    return {"role": "tool", "toolCalls": [entry]}
