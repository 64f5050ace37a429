"""On each wire, through its real SDK: correct code passes, and each kind of loss fails by name."""

import asyncio
import itertools

import pytest

from tests.support.pictures import PNG
from tests.support.project import AGENTS
from tests.support.sdks import FAULTS
from tests.support.sdks.loop import encode
from tests.support.server import stand_in
from wiretest import Call, Session, load

SHOT = Call("screenshot", {"page": "checkout"})
LOSSES = {
    "drop-image": "the image <image/png 16x16",
    "image-as-text": "the image reached the model as text",
    "drop-flag": "the error flag was lost",
    "misname": "CALL_MCP_TOOL",
}
FORMS = [
    pytest.param(wire, stream, id=f"{wire}-{'streamed' if stream else 'plain'}")
    for wire in AGENTS
    for stream in (False, True)
]


def run_and_check(session, wire, stream, fault=None, script=(), **options):
    with session:
        if script:
            session.script(*script)
        answer = AGENTS[wire].run(stream=stream, fault=fault, **options)
        session.assert_survived("screenshot", text="timed out", image=PNG, error=True, arguments=SHOT.arguments)
    return answer


@pytest.mark.parametrize("source", ["script", "cassette", "cassette while accepting drift"])
@pytest.mark.parametrize(("wire", "stream"), FORMS)
def test_correct_code_passes_and_each_loss_is_named(tmp_path, wire, stream, source):
    cassette, script = tmp_path / "good.json", (SHOT, "Done.") if source == "script" else ()
    with stand_in(SHOT) as server:
        run_and_check(Session(cassette, "record"), wire, stream, url=server.url)
    recorded = cassette.read_bytes()
    drift = "accept" if "drift" in source else "fail"

    assert run_and_check(Session(cassette, drift=drift), wire, stream, script=script) == "Done."
    for fault in FAULTS:
        if fault == "drop-flag" and not AGENTS[wire].HAS_FLAG:
            continue
        with pytest.raises(AssertionError) as failure:
            run_and_check(Session(cassette, drift=drift), wire, stream, fault, script)
        message = "\n".join([str(failure.value), *getattr(failure.value, "__notes__", [])])
        assert f"screenshot ({wire}, request 2): " in message
        assert LOSSES[fault] in message
        assert encode(PNG)[20:60] not in message
    assert cassette.read_bytes() == recorded


@pytest.mark.parametrize(("wire", "stream"), FORMS)
def test_stored_bodies_are_the_bytes_that_the_server_received(tmp_path, wire, stream):
    with stand_in(SHOT) as server:
        run_and_check(Session(tmp_path / "c.json", "record"), wire, stream, url=server.url)
    stored = load(tmp_path / "c.json")
    assert [exchange.request.body for exchange in stored.exchanges] == [request.body for request in server.received]
    assert [exchange.wire for exchange in stored.exchanges] == [wire, wire]
    assert [path.read_bytes() for path in (tmp_path / "_media").glob("*.png")] == [PNG]


@pytest.mark.parametrize(("wire", "stream"), [form for form in FORMS if hasattr(AGENTS[form.values[0]], "arun")])
def test_async_clients_record_and_replay(tmp_path, wire, stream):
    with stand_in(SHOT) as server, Session(tmp_path / "c.json", "record"):
        asyncio.run(AGENTS[wire].arun(url=server.url, stream=stream))
    with Session(tmp_path / "c.json") as session:
        assert asyncio.run(AGENTS[wire].arun(stream=stream)) == "Done."
    session.assert_survived("screenshot", text="timed out", image=PNG, error=True)


@pytest.mark.parametrize(
    ("model", "dialect", "outcome"),
    [("gemini-2.5-flash", "gemini-2", "moved"), ("gemini-3-flash-preview", "gemini", "intact")],
)
def test_gemini_generations_differ_in_where_an_image_goes(model, dialect, outcome):
    session = Session()
    run_and_check(session, "gemini", False, script=(SHOT, "Done."), model=model)
    assert [(v.wire, v.outcome) for v in session._log.verdicts if v.item == "image"] == [(dialect, outcome)]


def test_rerecording_changes_no_snapshot(project):
    project.write(f"""
        from tests.support.project import AGENTS

        @pytest.mark.parametrize("wire, stream", {list(itertools.product(AGENTS, (False, True)))})
        def test_shot(wiretest, wire, stream):
            AGENTS[wire].run(url=URL, stream=stream)
            wiretest.assert_snapshot()
    """)
    runs = []
    for first_number in (0, 100):
        with stand_in(SHOT, text=f"Wording {first_number}", first_number=first_number) as server:
            project.run("--wiretest=rerecord", "--snapshot-update", url=server.url).assert_outcomes(passed=10)
        runs.append((project.files("__artifacts__"), project.files("cassettes")))
    assert len(runs[0][0]) == 10
    assert runs[0][0] == runs[1][0]
    assert runs[0][1] != runs[1][1]
    project.run().assert_outcomes(passed=10)


def test_async_gemini_without_aiohttp(project):
    project.pytester.makeconftest("import sys; sys.modules['aiohttp'] = None")
    project.write("""
        import asyncio
        from google.genai import _api_client
        from tests.support.sdks import gemini

        @pytest.mark.parametrize("stream", [False, True])
        def test_shot(wiretest, stream):
            assert not _api_client.has_aiohttp
            wiretest.script(SHOT, "Done.")
            asyncio.run(gemini.arun(stream=stream))
            wiretest.assert_survived("screenshot", text="timed out", image=PNG, error=True)
    """)
    project.run("-Wdefault", apart=True).assert_outcomes(passed=2)
