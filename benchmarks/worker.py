"""One contender in a process of its own, so that no other's patches or garbage burden it.

It reads a pickled load, then a number of runs a line, and answers each with a line of JSON.
"""

import json
import pickle
import re
import shutil
import sys
import time
from contextlib import nullcontext
from itertools import cycle
from pathlib import Path
from statistics import median

import httpx2
import openai

# Shaped like a real key, so that there is something to scrub.
KEY = "sk-bench-4fQ9zL2mX7rT1vB8nK3wY6cD"


def _floor(folder, record, load):
    return nullcontext()


def _vcrpy(folder, record, load, **options):
    import vcr

    return vcr.use_cassette(str(folder / "load.yaml"), record_mode="once" if record else "none", **options)


def _cassetter(folder, record, load, **options):
    import cassetter

    return cassetter.use_cassette(str(folder / "load.yaml"), record_mode="once" if record else "none", **options)


def _wiretest(folder, record, load):
    import wiretest

    return wiretest.Session(folder / "load.json", "record" if record else "replay", **load.options)


CONTENDERS = {
    "floor": (_floor, {}),
    "vcrpy": (_vcrpy, {}),
    "vcrpy, body": (_vcrpy, {"match_on": ["method", "uri", "body"]}),
    "cassetter": (_cassetter, {}),
    "cassetter, body": (_cassetter, {"match_on": ["method", "uri", "json_body"]}),
    "wiretest": (_wiretest, {}),
}


class Contender:
    def __init__(self, name, load, folder, url):
        self._open, self._options = CONTENDERS[name]
        self._load, self._folder, self.url = load, folder, url
        self._transport = _in_memory(load) if name == "floor" else None
        self._build_client()

    def _build_client(self):
        self.http = httpx2.Client(transport=self._transport, trust_env=False)
        self.openai = openai.OpenAI(base_url=f"{self.url}/v1", api_key=KEY, max_retries=0, http_client=self.http)

    def run(self, record):
        """The CPU seconds for opening a cassette, making the calls and closing it."""
        if record:
            shutil.rmtree(self._folder, ignore_errors=True)
            self._folder.mkdir()
        load = self._load
        calls = load.calls if record else load.replayed or load.calls
        start = time.process_time()
        with self._open(self._folder, record, load, **self._options):
            if load.builds_client:
                self._build_client()
            received = [call.send(self) for call in calls]
        seconds = time.process_time() - start
        if received != load.expected and [*map(_value, received)] != [*map(_value, load.expected)]:
            raise AssertionError("the wrong responses came back")
        return seconds


def _value(reply):
    """cassetter gives JSON back in its own spelling."""
    return json.loads(reply) if isinstance(reply, bytes) else reply


def _in_memory(load):
    answers = cycle([({"content-type": kind}, b"".join(chunks)) for kind, chunks in load.answers])

    def answer(request):
        headers, body = next(answers)
        return httpx2.Response(200, headers=headers, content=body)

    return httpx2.MockTransport(answer)


def _peak_memory():
    # Not `getrusage`, whose figure starts from the parent's.
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024


def main(name, mode, load, folder, url):
    contender = Contender(name, pickle.loads(Path(load).read_bytes()), Path(folder), url)
    for times in sys.stdin:
        try:
            seconds = median(contender.run(mode == "record") for _ in range(int(times)))
            outcome = {"seconds": seconds, "memory": _peak_memory()}
        except Exception as error:
            outcome = {"error": f"{type(error.__cause__ or error).__name__}: {error.__cause__ or error}"}
        print(json.dumps(outcome), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
