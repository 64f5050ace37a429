"""A recording made in one place replays in another."""

import json
import shlex
import sys
import tempfile
import uuid

import httpx2
import pytest

from tests.support.chat import ask, echo, said
from tests.support.project import AGENTS
from tests.support.sdks import Outcome
from tests.support.server import Server, stand_in
from wiretest import Call, Session, WiretestError
from wiretest.cli import main


@pytest.fixture
def path(tmp_path):
    return tmp_path / "c.json"


def say(path, *texts, mode="replay", **options):
    with Server(echo) as server, Session(path, mode, **options):
        return [said(ask(server.url, text)) for text in texts]


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("wire", AGENTS)
def test_a_recorded_call_names_this_runs_file(tmp_path, monkeypatch, path, wire, stream):
    for name, mode in (("first", "record"), ("the second é", "replay")):
        (folder := tmp_path / name).mkdir()
        monkeypatch.chdir(folder)
        call = Call("read", {"page": str(tmp_path / "first/a.png")})
        with stand_in(call, text=f"See {tmp_path}/first.") as server, Session(path, mode) as session:
            answer = AGENTS[wire].run({"read": Outcome(f"Read {folder}/a.png")}, url=server.url, stream=stream)
        assert session.tool_calls[0].arguments == {"page": f"{folder}/a.png"}
        assert answer == f"See {folder}."


def test_nested_folders_each_go_their_own_way(path):
    say(
        path,
        "/home/ann/.rc, /home/ann/shop/a",
        mode="record",
        variables={"home": "/home/ann", "root": "/home/ann/shop"},
    )
    text = "/root/.rc, /home/ann/a"
    assert say(path, text, variables={"home": "/root", "root": "/home/ann"}) == [text]


def test_a_constant_that_was_also_the_folder_stays(path):
    say(path, "Deploy to /srv/app/x", mode="record", variables={"root": "/srv/app"})
    assert say(path, "Deploy to /srv/app/x", variables={"root": "/home/ann"}) == ["Deploy to /srv/app/x"]


def test_any_other_change_is_still_drift(path):
    say(path, "/one/shop/a /tmp/inputs", mode="record", variables={"root": "/one/shop", "tempdir": "/tmp"})
    for text in ("/two/shop/b /tmp/inputs", "/three/shop/a /tmp/inputs", "/two/shop/a /tmp/output"):
        with pytest.raises(AssertionError, match="drift"):
            say(path, text, variables={"root": "/two/shop", "tempdir": "/tmp"})


def test_folders_that_the_run_makes_are_told_apart(path):
    def texts(*names):
        return [f"{name[0]}: {tempfile.gettempdir()}/{name}/a.png" for name in names]

    say(path, *texts("tmpab12cd34", "job-Xk3f9Q", "pytest-of-ann/pytest-3"), mode="record")
    now = texts("job-p0Lm2a", "pytest-of-ci/pytest-41/popen-gw1", "tmpzz99_y88")
    assert say(path, *now) == now


def test_a_value_in_the_path_of_other_traffic(path):
    with Server(echo) as server:
        for mode in ("record", "replay"):
            with Session(path, mode, variables={"run": (run := uuid.uuid4())}):
                body, headers = {"messages": [{"content": f"Run {run}"}]}, {"x-stainless-lang": "python"}
                assert said(httpx2.post(f"{server.url}/v1/runs/{run}", json=body, headers=headers)) == f"Run {run}"
    assert len(server.received) == 1


def test_accepted_drift_travels_too(path):
    say(path, "A /one/shop", "B /one/shop", mode="record", variables={"root": "/one/shop"})
    say(path, "A /two/shop", "B /two/shop j-22", drift="accept", variables={"root": "/two/shop", "job": "j-22"})
    assert say(path, "A /3/shop", "B /3/shop j-3", variables={"root": "/3/shop", "job": "j-3"})[1] == "B /3/shop"


def test_a_cassette_keeps_only_the_values_that_its_bodies_hold(path):
    variables = {"used": "job-17", "unused": "job-18", "key": (key := "Vt6Rb0yHq3Wm9LcZe2Kx7PdN")}
    say(path, f"job-17 {key}", mode="record", variables=variables, secrets=[f"value:{key}"])
    assert [name for name in json.loads(path.read_text())["values"] if name.startswith("$")] == ["$used"]
    assert key not in path.read_text()


@pytest.mark.parametrize("variables", ["a=b", ["a"], {"a": ""}, {"a": None}, {"a b": "c"}])
def test_a_bad_variable_is_refused(variables):
    with pytest.raises(WiretestError, match="bad wiretest option `variables`"):
        Session(variables=variables)


def test_the_fixture_adds_tmp_path_also_to_snapshots(project):
    project.write("""
        def test_read(wiretest, tmp_path, request):
            run({"screenshot": Outcome(f"{tmp_path}/a {request.config.rootpath}/b")}, url=URL)
            wiretest.assert_snapshot("read")
    """)
    with stand_in(Call("screenshot")) as server:
        project.run("--wiretest=record", "--snapshot-update", "--basetemp=one", url=server.url).assert_outcomes(
            passed=1
        )
    project.run("--basetemp=two").assert_outcomes(passed=1)
    snapshot = project.path / "__artifacts__/read.anthropic.json"
    assert "<tmp_path>/a <root>/b" in snapshot.read_text()
    # As a release without variables wrote it.
    snapshot.write_text(snapshot.read_text().replace("<root>", str(project.path)))
    project.run("--basetemp=two").assert_outcomes(passed=1)


AGENT = """
import json, os, sys, urllib.request
for text in sys.argv[1:]:
    body = json.dumps({"model": "gpt-4.1", "messages": [{"role": "user", "content": text}]}).encode()
    url, headers = os.environ["OPENAI_BASE_URL"] + "/chat/completions", {"content-type": "application/json"}
    urllib.request.urlopen(urllib.request.Request(url, body, headers))
"""


def test_the_command_names_each_flag_once(path, capsys):
    def run(*options, texts):
        return main(["run", "--cassette", str(path), *options, "--", sys.executable, "-c", AGENT, *texts])

    with Server(echo) as server:
        options = ["--mode", "record", "--upstream", f"openai={server.url}", "--var", "who=ann"]
        assert run(*options, texts=["ann: PID 17", "Wall time: 0.3", "Again PID 18"]) == 0
    texts = ["bob: PID 900", "Wall time: 2.5", "Again PID 901"]
    assert run("--var", "who=bob", texts=texts) == 1
    [flags] = [line for line in capsys.readouterr().err.splitlines() if "ignore" in line]
    assert run("--var", "who=bob", *shlex.split(flags), texts=texts) == 0


def test_a_value_that_only_a_stream_holds_in_pieces(path):
    for mode, folder in (("record", "/one/shop"), ("replay", "/two/shop")):
        with stand_in(text="/one/shop/a") as server, Session(path, mode, variables={"root": folder}):
            assert AGENTS["anthropic"].run(url=server.url, stream=True) == f"{folder}/a"
