"""Each way into vcrpy, on the HTTP clients that all its versions know. scripts/check-versions runs this on each."""

import pytest

from tests.support.loopback import NOWHERE
from tests.support.server import stand_in

AGENT = """
    import asyncio, base64, json, urllib.request
    import httpx, requests, vcr
    from vcr.unittest import VCRTestCase

    CONFIG = {"match_on": ["method", "path"]}
    ADDRESS = f"{URL}/v1/messages"

    def on_httpx(body):
        with httpx.Client(verify=False) as client:
            return client.post(ADDRESS, json=body).json()

    def on_async_httpx(body):
        async def send():
            async with httpx.AsyncClient(verify=False) as client, client.stream("POST", ADDRESS, json=body) as response:
                return json.loads(await response.aread())
        return asyncio.run(send())

    def on_requests(body):
        return requests.post(ADDRESS, json=body).json()

    def on_urllib(body):
        request = urllib.request.Request(ADDRESS, json.dumps(body).encode(), {"Content-Type": "application/json"})
        return json.load(urllib.request.urlopen(request))

    def ask():
        source = {"type": "base64", "media_type": "image/png", "data": base64.b64encode(PNG).decode()}
        content = [{"type": "text", "text": "Here."}] + ([] if FAULT else [{"type": "image", "source": source}])
        messages = [
            {"role": "user", "content": "Look."},
            {"role": "assistant", "content": [{"type": "tool_use", "id": "a", "name": "shot", "input": {}}]},
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a", "content": content}]},
        ]
        body = {"model": "claude-sonnet-4-6", "max_tokens": 9, "messages": messages}
        body["tools"] = [{"name": "shot", "input_schema": {"type": "object"}}]
        return globals()[os.environ["CLIENT"]](body)["content"][0]["text"]
"""
BARE = """
    def test_block():
        with vcr.use_cassette("block.yaml", **CONFIG):
            assert ask() == "Done."

    @vcr.use_cassette("decorated.json", serializer="json", decode_compressed_response=True, **CONFIG)
    def test_decorated():
        assert ask() == "Done."

    class TestOfUnittest(VCRTestCase):
        def _get_vcr_kwargs(self):
            return dict(CONFIG)

        def test_case(self):
            self.assertEqual(ask(), "Done.")

    class TestWithAWiderCassette:
        @pytest.fixture(scope="class", autouse=True)
        def cassette(self):
            with vcr.use_cassette("wide.yaml", **CONFIG):
                yield

        def test_first(self):
            assert ask() == "Done."

        def test_second(self):
            assert ask() == "Done."
"""
MARKED = """
    @pytest.fixture(scope="module")
    def vcr_config():
        return {**CONFIG, "record_mode": "once"}

    @pytest.mark.vcr
    def test_marked():
        assert ask() == "Done."
"""


def check(project, source, tests, *arguments):
    project.write(AGENT + source)
    with stand_in() as server:
        recorded = project.run(*arguments, "--wiretest=watch", url=server.url)
    recorded.assert_outcomes(passed=tests)
    recorded.stdout.fnmatch_lines([f"watched {tests} test*, and saw {tests} model request* in {tests} of them"])
    project.run(*arguments, "--wiretest=watch", url=NOWHERE).assert_outcomes(passed=tests)
    project.run(*arguments, url=NOWHERE, fault="drop-image").assert_outcomes(passed=tests)
    result = project.run(*arguments, "--wiretest=watch", url=NOWHERE, fault="drop-image")
    result.assert_outcomes(failed=tests)
    result.stdout.fnmatch_lines([f"lost on anthropic: image intact → lost: {tests} test*"])


@pytest.mark.parametrize("client", ["on_httpx", "on_async_httpx", "on_requests", "on_urllib"])
def test_bare_vcrpy(project, monkeypatch, client):
    monkeypatch.setenv("CLIENT", client)
    check(project, BARE, 5)


@pytest.mark.parametrize(("module", "plugin"), [("pytest_recording", "recording"), ("pytest_vcr", "vcr")])
def test_a_pytest_plugin_for_vcrpy(project, monkeypatch, module, plugin):
    pytest.importorskip(module)
    monkeypatch.setenv("CLIENT", "on_httpx")
    check(project, MARKED, 1, "-p", plugin)
