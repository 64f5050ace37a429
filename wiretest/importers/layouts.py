"""Other recorders' files.

A layout is a function from a parsed document to its exchanges, or to `None` if the document is of
another kind. To read one more, write that function and add it to `LAYOUTS`.
"""

from collections.abc import Callable, Iterator
from typing import Any

from wiretest.importers import conductor_files, har, socket_files, vcr
from wiretest.importers.messages import Pair

LAYOUTS: tuple[Callable[[dict[str, Any]], Iterator[Pair] | None], ...] = (
    socket_files.read_with_sockets,
    socket_files.read_frames,
    vcr.read_interactions,
    vcr.read_parallel_lists,
    har.read_entries,
    conductor_files.read_execution,
)
