"""A saved Conductor execution, read as the one request that fetches it."""

import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from wiretest.conversation.http import Request
from wiretest.conversation.jsontext import as_text
from wiretest.errors import WiretestError
from wiretest.importers.messages import Pair
from wiretest.wires.base import json_response
from wiretest.wires.conductor.tasks import FETCH_IT, check_execution, is_execution

# The file does not say which server it came from.
_SERVER = "http://conductor.invalid/api"


def read_execution(document: dict[str, Any]) -> Iterator[Pair] | None:
    if "workflow_id" in document and isinstance(tasks := document.get("tasks"), list):
        document = _respell(document) | {"tasks": [_respell(task) if type(task) is dict else task for task in tasks]}
        if not any("referenceTaskName" in task for task in document["tasks"] if type(task) is dict):
            return None
    if not is_execution(document):
        return None
    check_execution(document)
    if not document["tasks"] and document.get("status") == "COMPLETED":
        raise WiretestError(f"the Conductor execution was saved without its tasks; {FETCH_IT}")
    name = quote(as_text(document.get("workflowId")) or "unnamed", safe="", errors="replace").replace("%2F", "-")
    return iter([(Request("GET", f"{_SERVER}/workflow/{name}?includeTasks=true"), json_response(document))])


def _respell(fields: dict[str, Any]) -> dict[str, Any]:
    """The Python SDK's `to_dict()` has the server's fields in snake case, and leaves their payloads alone."""
    return {re.sub(r"_([a-z])", lambda match: match[1].upper(), str(key)): value for key, value in fields.items()}
