import json

from examples.conductor.executions import Use, compose
from tests.support.pictures import PNG
from tests.support.sdks.loop import encode
from wiretest import load

IMAGE = {"type": "image", "data": encode(PNG), "mimeType": "image/png"}
PDF = {"location": "https://desk.example/7.pdf", "mimeType": "application/pdf"}
EXHAUSTED = ("FAILED", "FAILED", "COMPLETED_WITH_ERRORS")
CLOSE = Use("toolu_01Close", "close_ticket", {"ticket": 7})
EVERY_KIND = [
    CLOSE,
    Use("call_http", "fetch_ticket", {"ticket": 7}, "http", {"response": {"body": "open", "headers": {"Date": ["x"]}}}),
    Use("call_mcp", "snap", {"page": "a"}, "mcp", {"content": [{"type": "text", "text": "Shot."}, IMAGE]}),
    Use("call_agent", "translator", {"request": "Hi."}, "agent", {"result": "Salut.", "subWorkflowId": "run-2"}),
    Use("call_pdf", "print_summary", {"markdown": "# 7"}, "pdf", {"result": {"sizeBytes": 9}, "media": [PDF]}),
    Use("call_failed", "refund", {"cents": 5}, attempts=EXHAUSTED),
    Use("call_invented", "do_magic", {"hat": 1}, "unknown", error="Unknown tool 'do_magic'."),
]
TRANSFER = Use("call_transfer", "helpdesk_transfer_to_refunds", kind="transfer")


def save(folder, execution):
    path = folder / "execution.json"
    path.write_text(json.dumps(execution), encoding="utf-8")
    return path


def read(folder, *turns, without=(), **options):
    """`without` names the types of tasks to leave out."""
    execution = compose(*turns, **options)
    execution["tasks"] = [task for task in execution["tasks"] if task["taskType"] not in without]
    return load(save(folder, execution))


def summary(traffic):
    return [(call.id, call.name, call.arguments) for call in traffic.tool_calls]


def asked(*uses):
    return [(use.id, use.name, use.arguments) for use in uses]
