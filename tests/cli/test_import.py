import json
import os
from datetime import date
from importlib import import_module
from pathlib import Path

import pytest
import yaml

from tests.cli.runs import BAD, GOOD
from tests.support import layouts
from tests.support.pictures import PNG
from tests.support.recorded import record
from tests.support.sdks import anthropic
from wiretest import Session, load
from wiretest.cassettes import read_cassette
from wiretest.cassettes.paths import cassette_path
from wiretest.cli import main

KEY = "sk-ant-api03-Zq8vN2mK7pLx4RtY9wBc"


def replay(command, save, agent, layout, **options):
    url, calls = record(agent, **options)
    save("old", layout(calls))
    assert command("import", "old", "-o", "new.json").status == 0
    with Session("new.json") as session:
        assert agent.run(url=url, **options) == "Done."
    session.assert_survived("screenshot", text="timed out", image=PNG, error=True)


@pytest.mark.parametrize("layout", layouts.LAYOUTS)
def test_each_layout_replays_through_the_sdk(command, save, layout):
    replay(command, save, anthropic, layout)


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    "wire", ["anthropic", "openai_chat", "openai_responses", "gemini", "bedrock_converse", "ollama"]
)
def test_each_sdk_replays_a_recording_whose_headers_were_redacted(command, save, wire, stream):
    replay(command, save, import_module(f"tests.support.sdks.{wire}"), layouts.langchain, stream=stream)


def test_secrets_are_scrubbed_and_the_day_is_kept(command, save, tmp_path):
    document = yaml.safe_load(GOOD.replace(b"Thanks.", f"{KEY}/plum-orchard/tenant-77".encode()))
    for interaction in document["interactions"]:
        interaction["request"]["headers"] |= {"X-Api-Key": [KEY], "X-Tenant": ["tenant-77"]}
        interaction["response"]["headers"] = {"Set-Cookie": ["id=crumb"], "Date": ["Tue, 04 Mar 2025 10:00:00 GMT"]}
    save("old.yaml", yaml.safe_dump(document))
    save("pytest.ini", "[pytest]\nwiretest_secrets = value:plum-orchard")
    assert command("import", "old.yaml", "-o", "out", "--secret", "value:tenant-77").status == 0
    text = Path("out/old.json").read_text("utf-8")
    assert not any(secret in text for secret in (KEY, "crumb", "plum-orchard", "tenant-77"))
    assert {entry.recorded_at for entry in read_cassette(Path("out/old.json"))} == {date(2025, 3, 4)}
    assert [file.read_bytes() for file in Path("out/_media").iterdir()] == [PNG]


def test_a_folder_keeps_its_shape_and_its_findings(command, save):
    for name, content in {
        "old/a/x.v1.yaml.gz": BAD,
        "old/b.yml": GOOD,
        "old/c.yaml": BAD[:200],
        "old/d.md": "",
    }.items():
        save(name, content)
    ran = command("import", "old", "-o", "new")
    assert (ran.status, "c.yaml: its YAML is damaged" in ran.err) == (2, True)
    assert "Imported 2 recordings. 1 other file skipped. 1 file could not be imported." in ran.out
    assert load("new/a/x.v1.json").findings == load("old/a/x.v1.yaml.gz").findings != []
    assert load("new/b.json").findings == []


@pytest.mark.parametrize(
    ("source", "test"),
    [
        ("cassettes/test_agent/test_shot.yaml", "test_shot"),
        ("cassettes/test_agent/TestAgent.test_shot[gpt-4.1].yaml", "TestAgent::test_shot[gpt-4.1]"),
        ("cassettes/test_shot.yaml", "test_shot"),
    ],
)
def test_a_file_lands_where_its_test_looks(command, save, source, test):
    save("pytest.ini", "[pytest]\nwiretest_cassettes = tapes")
    save("tests/test_agent.py", "async def test_shot(): ...\nclass TestAgent: ...")
    save("tests/test_other.py", "def test_shot_twice(): ...")
    save(f"tests/{source}", GOOD)
    assert command("import", ".").status == 0
    assert list(Path("tapes").rglob("*.json")) == [cassette_path(Path("tapes"), f"tests/test_agent.py::{test}")]


@pytest.mark.skipif(os.name == "nt", reason="Windows lets few users make a link")
def test_a_linked_folder_of_cassettes_shares_the_projects_media(command, save):
    save("old.yaml", GOOD)
    for folder in ("cassettes", "elsewhere"):
        Path(folder).mkdir()
    Path("cassettes/test_a").symlink_to("../elsewhere")
    assert command("import", "old.yaml", "--test", "test_a.py::test_b").status == 0
    assert load("cassettes/test_a/test_b.json").tool_calls[0].result.images == [PNG]


def test_a_file_with_no_test_is_set_aside_or_given_one(command, save):
    save("old/run.yaml", GOOD)
    assert "No test was found for 1 recording" in command("import", "old").out
    assert Path("cassettes/imported/run.json").exists()
    assert command("import", "old/run.yaml", "--test", "test_a.py::test_b").status == 0
    assert Path("cassettes/test_a/test_b.json").exists()


def test_an_imported_cassette_replays_under_pytest(pytester):
    url, calls = record(anthropic)
    old = pytester.path / "cassettes/test_agent/test_shot.yaml"
    old.parent.mkdir(parents=True)
    old.write_bytes(layouts.parsed_bodies(calls))
    test = f"from tests.support.sdks import anthropic\ndef test_shot(wiretest): assert anthropic.run(url={url!r})"
    pytester.makepyfile(test_agent=test)
    assert main(["import", "."]) == 0
    pytester.runpytest().assert_outcomes(passed=1)


def test_nothing_is_replaced_unasked(command, save):
    save("a.yaml", GOOD)
    command("import", "a.yaml", "-o", ".")
    save("a.yaml", BAD)
    ran = command("import", "a.yaml", "-o", ".")
    assert (ran.status, "--force" in ran.err, load("a.json").findings) == (2, True, [])
    assert command("import", "a.yaml", "-o", ".", "--force").status == 0
    assert load("a.json").findings


def test_force_replaces_neither_an_original_nor_this_runs_work(command, save):
    original = layouts.vcrpy_json([("https://a.test/", b"", b"")])
    for name, content in {"a.json": original, "b.yaml": GOOD, "b.yml": BAD}.items():
        save(name, content)
    ran = command("import", ".", "-o", ".", "--force")
    assert (ran.status, "2 files could not be imported" in ran.out) == (2, True)
    assert Path("a.json").read_bytes() == original
    assert load("b.json").findings == []


def test_a_dry_run_writes_nothing(command, save):
    save("a.yaml", GOOD)
    ran = command("import", "--dry-run", "a.yaml")
    assert (ran.status, "a.json (3 exchanges)\nWould import 1 recording." in ran.out) == (0, True)
    assert list(Path().iterdir()) == [Path("a.yaml")]


def test_a_request_that_a_browser_never_got_answered_is_left_out(command, save):
    archive = json.loads(layouts.har([("https://a.test/1", b"", b""), ("https://a.test/2", b"", b"")]))
    archive["log"]["entries"][0]["response"]["status"] = -1
    save("a.har", json.dumps(archive))
    command("import", "a.har", "-o", ".")
    assert [entry.url for entry in read_cassette(Path("a.json"))] == ["https://a.test/2"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["new.json"], "already a wiretest cassette"),
        ([".", "-o", "one.json"], "takes a single recording"),
        (["a.yaml", "--test", "test_b"], "takes a pytest node id"),
    ],
)
def test_what_cannot_be_imported(command, save, arguments, cause):
    save("a.yaml", GOOD)
    command("import", "a.yaml", "-o", "new.json")
    ran = command("import", *arguments)
    assert (ran.status, cause in ran.err) == (2, True)
