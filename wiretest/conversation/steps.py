"""Cuts a request's history into steps, and pairs each result with its call."""

from wiretest.conversation.exchange import Step
from wiretest.conversation.parts import Message, ToolResult, ToolUse


def split_steps(messages: list[Message], steps: list[Step]) -> list[Step]:
    """Append the messages to `steps`. Adjacent messages of one side merge, as they do on the server."""
    step = None
    for message in messages:
        by_model = message.role == "assistant"
        if step is None or (by_model and step.answer):
            if by_model and not steps:
                steps.append(Step())
            steps.append(step := Step())
        (step.said if by_model else step.answer).append(message)
        for part in message.parts:
            if type(part) is ToolUse:
                step.calls.append(part)
            elif type(part) is ToolResult:
                step.results.append(part)
    return steps or [Step()]


def pair_results(steps: list[Step], first: int) -> None:
    """Fill `call_of` from step `first` on: by id, else by name and order."""
    for index in range(first, len(steps)):
        step = steps[index]
        if not step.results:
            continue
        waiting = dict.fromkeys(step.calls)
        by_id: dict[str, list[ToolUse]] = {}
        for call in step.calls:
            by_id.setdefault(call.id, []).append(call)
        for result in step.results:
            if not result.id:
                continue
            if same_id := by_id.get(result.id):
                # A second result for one call keeps that call, so that a rule can report it.
                answered: ToolUse | None = same_id.pop(0) if len(same_id) > 1 else same_id[0]
            else:
                answered = _earlier_call(steps, index, result.id)
            if answered is not None:
                step.call_of[result] = answered
                waiting.pop(answered, None)
        _pair_without_ids(step, list(waiting))


def _earlier_call(steps: list[Step], before: int, call_id: str) -> ToolUse | None:
    return next((call for index in reversed(range(before)) for call in steps[index].calls if call.id == call_id), None)


def _pair_without_ids(step: Step, waiting: list[ToolUse]) -> None:
    results = step.results
    if len(results) > len(step.calls):
        # Some clients send a result's images in a second result, which answers no call of its own.
        results = sorted(results, key=lambda result: bool(result.media))
    for by_name in (True, False):
        for result in results:
            if result in step.call_of:
                continue
            for call in waiting:
                # Two ids that differ never pair. Wires that pair by id give no name, or no call without one.
                if not (result.id and call.id) and (result.name == call.name or not by_name):
                    step.call_of[result] = call
                    waiting.remove(call)
                    break
