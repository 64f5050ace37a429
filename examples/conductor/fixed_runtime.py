"""The SDK's runtime with a sound report: calls come from the model's turns, and not from the tasks that ran them."""

from conductor.ai.agents import AgentRuntime
from conductor.ai.agents.result import AgentEvent, EventType


class FixedRuntime(AgentRuntime):
    def run(self, *arguments, **options):
        result = super().run(*arguments, **options)
        for call in result.tool_calls:
            result.events.append(AgentEvent(EventType.TOOL_CALL, tool_name=call["name"], args=call["args"]))
            result.events.append(AgentEvent(EventType.TOOL_RESULT, tool_name=call["name"], result=call["result"]))
        result.events.append(AgentEvent(EventType.DONE if result.status == "COMPLETED" else EventType.ERROR))
        return result

    def _extract_tool_calls(self, workflow_run):
        # Attempts share a reference, so the last one stays.
        tasks = {task.reference_task_name: task for task in workflow_run.tasks}
        calls = []
        for turn in (task for task in tasks.values() if task.task_type == "LLM_CHAT_COMPLETE"):
            for index, asked in enumerate(turn.output_data.get("toolCalls", [])):
                call_id, suffix = asked["taskReferenceName"], f"__{turn.iteration}"
                # A transfer to another agent has no task.
                if task := tasks.get(f"{call_id}_{index}{suffix}") or tasks.get(call_id + suffix):
                    arguments = {key: value for key, value in asked["inputParameters"].items() if key != "method"}
                    calls.append({"name": asked["name"], "args": arguments, "result": task.output_data})
        return calls
