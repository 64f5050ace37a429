"""gRPC channels. Whatever name a test gives, the native channel below it leads to the test's own server."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from grpc._cython import cygrpc

from tests.capture.support import PATIENCE, Ear
from wiretest import Session
from wiretest.capture.clients.grpc import addresses_in
from wiretest.capture.seam import Refused

TARGET = "provider.invalid:443"
METHOD = "/echo/say"


@pytest.fixture(autouse=True)
def received(monkeypatch):
    def say(request, context):
        received.append(request)
        return request

    def redirected(native):
        class Named(native):
            def target(self):
                return self.name

        def open_channel(target, *args):
            channel = Named(b"127.0.0.1:%d" % port, *args)
            channel.name = target
            return channel

        return open_channel

    received = []
    with ThreadPoolExecutor(1) as pool:
        handler = grpc.method_handlers_generic_handler("echo", {"say": grpc.unary_unary_rpc_method_handler(say)})
        server = grpc.server(pool, [handler])
        port = server.add_insecure_port("127.0.0.1:0")
        for name in ("Channel", "AioChannel"):
            monkeypatch.setattr(cygrpc, name, redirected(getattr(cygrpc, name)))
        server.start()
        yield received
        server.stop(0).wait()


def say(target=TARGET):
    with grpc.insecure_channel(target) as channel:
        return channel.unary_unary(METHOD)(b"hi", timeout=PATIENCE)


CALLS = {
    "unary": lambda channel: channel.unary_unary(METHOD)(b"hi"),
    "unary-stream": lambda channel: channel.unary_stream(METHOD)(b"hi"),
    "stream-unary": lambda channel: channel.stream_unary(METHOD)(iter([b"hi"])),
    "stream-stream": lambda channel: channel.stream_stream(METHOD)(iter([b"hi"])),
}
SYNC_CALLS = {
    **CALLS,
    "future": lambda channel: channel.unary_unary(METHOD).future(b"hi"),
    "stream-future": lambda channel: channel.stream_unary(METHOD).future(iter([b"hi"])),
    "ready": grpc.channel_ready_future,
    "new": lambda channel: grpc.secure_channel(TARGET, grpc.local_channel_credentials()),
}
ASYNC_CALLS = {
    **CALLS,
    "ready": lambda channel: channel.get_state(try_to_connect=True),
    "new": lambda channel: grpc.aio.insecure_channel(TARGET),
}


@pytest.mark.parametrize("call", SYNC_CALLS)
def test_a_channel_from_before_the_session_is_refused(call, received):
    with grpc.insecure_channel(TARGET) as channel, Ear() as ear, pytest.raises(Refused):
        SYNC_CALLS[call](channel)
    assert (ear.connections, received) == ([("provider.invalid", 443)], [])


@pytest.mark.parametrize("call", ASYNC_CALLS)
def test_an_asyncio_channel_from_before_the_session_is_refused(call, received):
    async def main():
        async with grpc.aio.insecure_channel(TARGET) as channel:
            vars(channel).pop("_wiretest_target", None)  # As if no session had ever opened.
            with Ear() as ear, pytest.raises(Refused):
                ASYNC_CALLS[call](channel)
        return ear.connections

    assert (asyncio.run(main()), received) == ([("provider.invalid", 443)], [])


@pytest.mark.parametrize(("mode", "reached"), [("replay", 0), ("record", 1)])
def test_a_swallowed_call_fails_a_replay_and_a_recording(project, received, mode, reached):
    project.write("""
        from contextlib import suppress
        from tests.capture.test_grpc import say

        def test_it(wiretest):
            with suppress(Exception):
                say()
    """)
    result = project.run(f"--wiretest={mode}")
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(['*gRPC cannot be recorded*passthrough=*"provider.invalid"*'])
    assert (len(received), project.files("cassettes")) == (reached, {})


@pytest.mark.parametrize("mode", ["replay", "record"])
@pytest.mark.parametrize("target", ["localhost:1", "unix:socket", "allowed.invalid"])
def test_local_and_listed_targets_are_left_alone(mode, target, tmp_path):
    with Session(tmp_path / "a.json", mode, passthrough=["allowed.invalid"]) as session:
        assert say(target) == b"hi"
    assert session.exchanges == []


def test_a_live_run_may_call_out():
    with Session(mode="live"):
        assert say() == b"hi"


@pytest.mark.parametrize(
    ("target", "addresses"),
    [
        ("a.invalid", [("a.invalid", 443)]),
        ("dns:///a.invalid:50", [("a.invalid", 50)]),
        ("dns:a.invalid:https", [("a.invalid", 443)]),
        ("dns://127.0.0.1:53/a.invalid", [("a.invalid", 443)]),
        ("dns:50", [("dns", 50)]),
        ("xds:///a.invalid", [("a.invalid", 443)]),
        ("ipv4:127.0.0.1:1,192.0.2.1:2", [("127.0.0.1", 1), ("192.0.2.1", 2)]),
        ("ipv6:[::1]:1", [("::1", 1)]),
        ("::1", [("::1", 443)]),
        (":50", [("localhost", 50)]),
        ("unix:///run/a", []),
        ("unix-abstract:a", []),
    ],
)
def test_targets(target, addresses):
    assert addresses_in(target) == addresses
