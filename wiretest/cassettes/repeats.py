"""Stores once the lines that requests repeat: history, tool lists and system prompts."""

from wiretest.cassettes.schema import Line, Repeat
from wiretest.errors import LimitError

# Less than this reads better written out than referred to.
_SHORTEST_REPEAT = 200
_STRIDE = 32
_MOST_LINES = 2**23
_MOST_LINES_IN_ALL = 2**26


class HistoryWriter:
    def __init__(self) -> None:
        self._requests: list[list[Line]] = []
        self._count = 0
        self._latest: dict[Line, tuple[int, int]] = {}
        """Where each line last began a run: the request, and the first such place in it."""

    def shorten(self, lines: list[Line]) -> list[Line | Repeat]:
        self._count += len(lines)
        _check(len(lines), self._count)
        stored: list[Line | Repeat] = []
        places: dict[Line, tuple[int, int]] = {}
        at = 0
        while at < len(lines):
            count = 1
            places.setdefault(lines[at], (len(self._requests), at))
            if place := self._latest.get(lines[at]):
                request, start = place
                count = _common_length(lines, at, self._requests[request], start)
            run = lines[at : at + count]
            if place and (count > _STRIDE or _size(run) >= _SHORTEST_REPEAT):
                stored.append(Repeat(repeat_request=request + 1, lines=(start + 1, start + count)))
            else:
                stored += run
            at += count
        self._latest.update(places)
        self._requests.append(lines)
        return stored


class HistoryReader:
    def __init__(self, stored: list[list[Line | Repeat]]) -> None:
        self._stored = stored
        self._requests: dict[int, list[Line]] = {}
        self._count = 0

    def lines(self, index: int) -> list[Line]:
        for number in range(len(self._requests), index + 1):
            self._requests[number] = self._write_out(number)
        return self._requests[index]

    def _write_out(self, index: int) -> list[Line]:
        lines: list[Line] = []
        for item in self._stored[index]:
            if type(item) is Repeat:
                first, last = item.lines
                source = self._requests[item.repeat_request - 1] if item.repeat_request <= index else []
                if not first <= last <= len(source):
                    raise ValueError(f"request {index + 1} repeats lines that no earlier request has")
                size = len(lines) + last - first + 1
                _check(size, self._count + size)
                lines += source[first - 1 : last]
            else:
                lines.append(item)  # type: ignore[arg-type]
        self._count += len(lines)
        return lines


def _common_length(lines: list[Line], at: int, source: list[Line], start: int) -> int:
    count, most = 0, min(len(lines) - at, len(source) - start)
    for step in (_STRIDE, 1):
        while (end := count + step) <= most and lines[at + count : at + end] == source[start + count : start + end]:
            count = end
    return count


def _size(lines: list[Line]) -> int:
    return sum(len(line) if isinstance(line, str) else _SHORTEST_REPEAT // 2 for line in lines)


def _check(in_request: int, in_all: int) -> None:
    if in_request > _MOST_LINES or in_all > _MOST_LINES_IN_ALL:
        raise LimitError(
            f"the requests are past the limit of {_MOST_LINES:,} lines each or {_MOST_LINES_IN_ALL:,} in all; "
            "split the test into shorter ones"
        )
