"""Loads of other shapes than the table's: each wire, a moving cache mark, and requests that change between runs."""

import importlib
import json
import re
from dataclasses import replace
from functools import partial
from itertools import count

from benchmarks import chats
from benchmarks.load import Answer, Chat, Load, Post
from benchmarks.race import race
from benchmarks.report import heading, ratio, row
from benchmarks.targets import RIVAL
from tests.support.pictures import picture
from tests.support.sdks import Outcome
from wiretest import Call, Session

SDKS = {
    "anthropic": "anthropic",
    "openai-chat": "openai_chat",
    "openai-responses": "openai_responses",
    "gemini": "gemini",
    "gemini-interactions": "gemini_interactions",
    "bedrock-converse": "bedrock_converse",
    "cohere": "cohere",
    "ollama": "ollama",
}


class _Tools(dict):
    """A tool that returns something new each time."""

    def __init__(self, size):
        super().__init__({chats.TOOL: None})
        self._size, self._calls = size, count()

    def __getitem__(self, name):
        number = next(self._calls)
        return Outcome(chats.prose(number, 40), self._size and picture(number, self._size))


def script_of(turns):
    return [*(Call(chats.TOOL, {"page": str(turn)}) for turn in range(turns)), "Done."]


def on_wire(url, wire, turns, size=None, *, stream=False):
    """The bodies that the wire's real SDK sends in a scripted loop, and the replies to them."""
    sdk = importlib.import_module(f"tests.support.sdks.{SDKS[wire]}")
    with Session() as session:
        session.script(*script_of(turns))
        sdk.run(_Tools(size), url=url, stream=stream)
    load = Load()
    for exchange in session.exchanges:
        request, response = exchange.request, exchange.response
        answer = Answer(response.headers["content-type"], [response.body])
        load.add(Post(request.url.removeprefix(url), request.body), answer, response.body)
    return load


def moving_cache_mark(url, turns):
    """Anthropic clients mark the last block, so no request starts with all of the one before."""

    def marked(call):
        body = json.loads(call.body)
        if isinstance(content := body["messages"][-1]["content"], list):
            content[-1]["cache_control"] = {"type": "ephemeral"}
        return call._replace(body=json.dumps(body, separators=(",", ":")).encode())

    load = on_wire(url, "anthropic", turns)
    return replace(load, calls=[*map(marked, load.calls)])


def invented_ids(load):
    """The client gives each call an id of its own, which differs in every run."""
    return _varying(load, lambda run, text: text.replace('"call_', f'"own{run}_'))


def ignored_clock(load):
    """Each conversation's first message holds the time, which an `ignore` pattern covers."""
    varied = _varying(load, lambda run, text: re.sub(r"(Check page|Question) ", rf"It is 09:0{run}. \g<0>", text))
    return replace(varied, options={"ignore": [r"It is \d\d:\d\d"]})


def _varying(load, change):
    def calls(run):
        # Messages are changed once each, so that the requests still share them.
        changed = {}

        def message(one):
            if id(one) not in changed:
                changed[id(one)] = json.loads(change(run, json.dumps(one)))
            return changed[id(one)]

        return [Chat(call.arguments | {"messages": [*map(message, call.arguments["messages"])]}) for call in load.calls]

    return replace(load, calls=calls(1), replayed=calls(2))


def run(bench):
    url, size, full, small = bench.provider.url, bench.size, chats.FULL_SIZE, chats.SMALL_SIZE
    loads = {
        **{f"{wire}, 1 turn": partial(on_wire, url, wire, 1, small) for wire in SDKS},
        **{f"{wire}, 21 screenshot turns": partial(on_wire, url, wire, size(21), full) for wire in SDKS},
        "30 text turns": lambda: chats.tool_loops(turns=size(30), words=100),
        "30 turns with small images": lambda: chats.tool_loops(turns=size(30), size=small),
        "30 text turns, a moving cache mark": lambda: moving_cache_mark(url, size(30)),
    }
    changed = {
        "30 text turns, ids of the client's own": lambda: invented_ids(chats.tool_loops(turns=size(30), words=100)),
        "300 requests, an `ignore` pattern": lambda: ignored_clock(chats.questions(size(300))),
        "21 screenshot turns, an `ignore` pattern": lambda: ignored_clock(chats.tool_loops(turns=size(21), size=full)),
    }
    heading("Other shapes, against cassetter with body matching", "load", "replay overhead", "record CPU")
    for name, make in (dict(list(loads.items())[:: len(SDKS) - 1]) if bench.quick else loads).items():
        _compare(name, race(make(), [RIVAL], bench.provider, bench.rounds(5)))
    for name, make in changed.items():
        # cassetter could match none of these, so it replays the requests as they were recorded.
        load = make()
        done = race(load, [], bench.provider, bench.rounds(5))
        unchanged = race(replace(load, replayed=None), [RIVAL], bench.provider, bench.rounds(5))
        _compare(name, done, unchanged)


def _compare(name, own, rival=None):
    rival = rival or own
    replay = ratio(own.overhead("wiretest"), rival.overhead(RIVAL))
    row(name, replay, ratio(own.cpu("wiretest", "record"), rival.cpu(RIVAL, "record")))
