"""What typed blocks tell the model beside their content, such as a document's title or a browser's tabs.

Labels count as a tool's text in a survival check. They are no parts, since no rule about text holds for them.
"""

from collections.abc import Iterator
from typing import Any

from wiretest.conversation.jsontext import as_list, as_object, as_text, strings_in

_KEYS = {
    "anthropic": {
        "browser_state": ("tabs", "state_changes"),
        "document": ("title", "context"),
        "search_result": ("source", "title"),
        "tool_reference": ("tool_name",),
    },
    "bedrock-converse": {"document": ("name", "format", "context"), "searchResult": ("source", "title")},
}


def labels_in(wire: str, holder: Any) -> Iterator[str]:
    """The labels of the blocks in a result or a message, in its native form. Another wire's blocks have none."""
    kinds, fields = _KEYS.get(wire, {}), as_object(holder)
    for block in map(as_object, as_list(as_object(fields.get("toolResult", fields)).get("content"))):
        typed = block if wire == "bedrock-converse" else {as_text(block.get("type")): block}
        for kind, members in typed.items():
            values = [as_object(members).get(key) for key in kinds.get(kind, ())]
            yield from (text for _, text in strings_in(values))
