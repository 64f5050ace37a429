"""What tests call besides replay. Each is timed on a small input and a large one, against a floor."""

import gc
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import httpx2

from benchmarks import chats, shapes
from benchmarks.commands import cpu_seconds, medians
from benchmarks.report import heading, ratio, row
from wiretest import Call, Session, load

_HEADERS = {"content-type": "application/json"}
_PROGRAM = "benchmark-model"


class Loop:
    """One agent loop as the bodies that an SDK sent. Its floor is to parse each of them once."""

    def __init__(self, folder, url, wire, turns, size):
        self.url = url
        self.load, self.turns = shapes.on_wire(url, wire, turns, size), turns
        self.cassette = folder / f"{wire}-{turns}.json"
        self.client = httpx2.Client(trust_env=False)

    def floor(self):
        return _timed(lambda: [json.loads(call.body) for call in self.load.calls])

    def send(self, url=None, change=bytes):
        for path, body in self.load.calls:
            self.client.post((url or self.url) + path, content=change(body), headers=_HEADERS).raise_for_status()

    def record(self, provider):
        provider.expect(self.load.answers)
        with Session(self.cassette, "record"):
            self.send()

    @contextmanager
    def scripted(self):
        with Session() as session:
            session.script(*shapes.script_of(self.turns))
            yield session

    def script(self):
        def run():
            with self.scripted():
                self.send()

        return _timed(run)

    def proxy(self):
        def run():
            with self.scripted() as session:
                self.send(session.serve().url)

        return _timed(run)

    def open(self):
        return _timed(lambda: _expect(len(load(self.cassette).tool_calls) == self.turns))

    def survived(self):
        """The last call is the hardest to find."""
        traffic = load(self.cassette)
        result = traffic.tool_calls[-1].result
        return _timed(lambda: traffic.assert_survived(chats.TOOL, text=result.text, image=result.images or None))

    def lost(self):
        traffic = load(self.cassette)
        return _timed(partial(_fail, "was lost", traffic.assert_survived, chats.TOOL, text="never said"))

    def snapshot(self):
        with self.scripted() as session:
            self.send()
        return _timed(lambda: _expect(session._log.snapshots.take(Path("snapshot"), session._log)))

    def drift(self):
        def run():
            with Session(self.cassette):
                self.send(change=lambda body: body.replace(b"checkout page", b"basket page"))

        return _timed(partial(_fail, "drift", run))


_TASKS = {
    "a scripted run": Loop.script,
    "a scripted run through the proxy, client included": Loop.proxy,
    "a replay in which every request drifts": Loop.drift,
    "`load` and `tool_calls`": Loop.open,
    "`assert_survived`": Loop.survived,
    "`assert_survived` that fails": Loop.lost,
    "a snapshot": Loop.snapshot,
}


def run(bench):
    sizes = {
        "10 text turns": (bench.size(10), None),
        "100 text turns": (bench.size(100), None),
        "21 screenshot turns": (bench.size(21), chats.FULL_SIZE),
    }
    heading("In a test, as a multiple of one `json.loads` of each request", "task", *sizes)
    with tempfile.TemporaryDirectory() as folder:
        loops = [
            Loop(Path(folder, str(at)), bench.provider.url, "anthropic", *size)
            for at, size in enumerate(sizes.values())
        ]
        for loop in loops:
            loop.record(bench.provider)
        gc.freeze()  # Or the collector's walks over every SDK that is imported here would be timed.
        for name, task in _TASKS.items():
            row(name, *(ratio(*medians([partial(task, loop), loop.floor], bench.rounds(7))) for loop in loops))

    heading("The CLI stand-in, as a multiple of a Python program that only reads the prompt", "prompts", "CPU")
    for turns in (bench.size(3), bench.size(60)):
        prompts = _prompts(turns)
        times = medians([partial(_stand_in, prompts), partial(_bare_program, prompts)], bench.rounds(3))
        row(f"{turns} turns, the last of {len(prompts[-1]) // 1000} KB", ratio(*times))


def _prompts(turns):
    tools = [{"name": chats.TOOL, "description": "Takes one.", "parameters": {"page": {"type": "string"}}}]
    prompts = [f'Tools: {json.dumps(tools)}\nReply with {{"tool_calls": [...]}}.\nUSER: Check each page.\n']
    for turn in range(turns):
        reply = json.dumps({"tool_calls": [{"name": chats.TOOL, "arguments": {"page": str(turn)}}]})
        prompts.append(f"{prompts[-1]}ASSISTANT: {reply}\nTOOL RESULT: {chats.prose(turn, 400)}\n")
    return prompts


def _stand_in(prompts):
    start = cpu_seconds()
    with Session() as session:
        session.script(*(Call(chats.TOOL, {"page": str(turn)}) for turn in range(len(prompts) - 1)), "Done.")
        _prompt_with([os.fspath(session.cli(_PROGRAM).path)], prompts)
    return cpu_seconds() - start


def _bare_program(prompts):
    start = cpu_seconds()
    _prompt_with([sys.executable, "-I", "-S", "-c", "import sys; print(len(sys.stdin.read()))"], prompts)
    return cpu_seconds() - start


def _prompt_with(command, prompts):
    for prompt in prompts:
        _expect(subprocess.check_output(command, input=prompt, text=True))


def _timed(work):
    gc.collect()
    start = time.process_time()
    work()
    return time.process_time() - start


def _fail(message, work, *arguments, **options):
    try:
        work(*arguments, **options)
    except AssertionError as error:
        _expect(message in str(error))
    else:
        _expect(False)


def _expect(outcome):
    if not outcome:
        raise RuntimeError("the work that was timed did not have its result")
