"""Patches whose targets have moved."""

import asyncio
import importlib
import warnings

import aiohttp
import httpx2
import openai._base_client
import pytest
import urllib3

from tests.capture.support import CLIENTS, Ear, fetch, live_server, saying
from tests.support.chat import body
from wiretest import Session
from wiretest.capture.interception import PATCHES
from wiretest.capture.patching import warn_once
from wiretest.capture.workers import QUEUE_PATCHES

CLIENT = {client.name: client for client in CLIENTS}


@pytest.mark.parametrize("patch", PATCHES + QUEUE_PATCHES, ids=lambda patch: f"{patch.module}:{patch.target}")
def test_every_patch_finds_its_target(patch):
    pytest.importorskip("pycurl" if "curl_httpclient" in patch.module else patch.module)
    with Ear():
        # Each release of websockets has only some of its targets, and tests/sockets shows that they suffice.
        assert patch.apply(importlib.import_module(patch.module)) or ("websockets" in patch.module and patch._optional)


@pytest.mark.parametrize(
    ("library", "owner", "target", "client"),
    [
        (httpx2, httpx2.HTTPTransport, "handle_request", "httpx2"),
        (httpx2, httpx2.AsyncHTTPTransport, "handle_async_request", "httpx2-async"),
        (urllib3, urllib3.HTTPConnectionPool, "_make_request", "requests"),
        (aiohttp, aiohttp.ClientSession, "_request", "aiohttp"),
    ],
)
def test_a_moved_target_fails_only_a_test_that_uses_the_library(library, owner, target, client, monkeypatch, tmp_path):
    monkeypatch.setattr(owner, target, None)
    with Session():
        pass
    message = f"{owner.__name__}.{target}` in {library.__name__} {library.__version__}"
    with live_server() as server, pytest.raises(AssertionError, match=message), Session(tmp_path / "a.json", "record"):
        CLIENT[client].post(server.url)
    assert server.received == []


def test_aiohttp_with_no_middleware_fails_a_model_request_and_leaves_a_local_service_alone():
    async def post(url, **options):
        async with aiohttp.ClientSession() as session:
            del session._middlewares
            return await session.post(url, middlewares=(), **options)

    with live_server() as server:
        with Session():
            assert asyncio.run(post(server.url)).status == 200
        with pytest.raises(AssertionError, match=r"use aiohttp 3\.12"), Session(mode="live"):
            asyncio.run(post(f"{server.url}/v1/chat/completions", json=body()))
    assert len(server.received) == 1


@pytest.mark.parametrize(("action", "count"), [("always", 1), ("error", 0)])
def test_a_moved_comfort_is_one_warning_at_most(action, count, monkeypatch):
    monkeypatch.delattr(openai._base_client, "anyio")
    warn_once.cache_clear()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter(action)
        for _ in range(2):
            with saying("played"):
                assert fetch() == "played"
    assert sum("`openai._base_client.anyio` in openai" in str(one.message) for one in caught) == count
