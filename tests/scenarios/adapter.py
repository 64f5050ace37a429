"""A user's agent for the scenarios, on the Anthropic SDK. It is correct unless it is given a fault."""

import anthropic

from tests.spy.agent import result


def run(scenario, fault=""):
    tools = [
        {"name": tool.name, "description": tool.description, "input_schema": tool.schema} for tool in scenario.tools
    ]
    history = []
    with anthropic.Anthropic(max_retries=0 if fault == "no-retry" else 2) as client:
        for turn in scenario.turns[: 1 if fault == "one-turn" else None]:
            history = [] if fault == "forget" else history
            fault = "drop-flag" if fault == "saves-no-flag" and turn.reload else fault
            history.append(("user", turn.prompt))
            while history[-1][0] != "assistant":
                vision = {"always-blind": scenario.vision, "never-blind": True}.get(fault, turn.vision)
                pruned = fault == "prune" and turn.prompt != scenario.prompt
                messages = [_message(role, content, vision and not pruned, fault) for role, content in history]
                request = {"model": "claude-sonnet-4-6", "max_tokens": 99, "tools": tools, "messages": messages}
                if fault == "clock":
                    request["system"] = f"It is 12:00:{len(history):02}."
                if scenario.stream:
                    with client.messages.stream(**request) as events:
                        reply = events.get_final_message()
                else:
                    reply = client.messages.create(**request)
                history.append(("assistant", reply.content))
                if calls := [block for block in reply.content if block.type == "tool_use"]:
                    outputs = [scenario.call(call.name, call.input) for call in calls]
                    history.append(("tool", list(zip(calls, outputs[:: -1 if fault == "swap" else 1], strict=True))))


def _message(role, content, vision, fault):
    if role != "tool":
        return {"role": role, "content": content}
    results, moved = [], []
    for call, output in content:
        if output.failed and fault == "crash":
            raise TypeError("not serialisable")
        text, files = output.text[: 4000 if fault == "truncate" else None], output.files
        if not vision:
            text, files = text if fault == "no-note" else f"{text} [image omitted]", ()
        if fault == "drop-files":
            files = ()
        if fault == "as-text":
            text, files = " ".join([text, *(file.data_url for file in files)]), ()
        if output.failed and fault != "keep-in-error":
            moved, files = moved + result("", *files)["content"], ()
        sent = result(text, *files, failed=output.failed and fault != "drop-flag")
        sent["content"] = sent["content"] or ""
        results.append({"type": "tool_result", "tool_use_id": call.id, **sent})
    return {"role": "user", "content": results + moved}
