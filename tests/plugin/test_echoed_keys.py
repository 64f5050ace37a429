"""A key that a provider echoes reaches neither the terminal nor junit XML."""

import gc
import traceback
import weakref

import anthropic
import pytest

from tests.support.chat import ask
from tests.support.loopback import NOWHERE
from tests.support.server import Server
from wiretest import Session
from wiretest.conversation.http import Response
from wiretest.wires.base import json_response

KEY = "Vt6Rb0yHq3Wm9LcZe2Kx7PdN"
AGENT = """
import anthropic, logging, pathlib, warnings

def call():
    with anthropic.Anthropic(base_url=URL, api_key=pathlib.Path("key").read_text(), max_retries=0) as client:
        client.messages.create(model="claude-x", max_tokens=9, messages=[{"role": "user", "content": "Hi."}])

def caught():
    with Session(mode="live"):
        try:
            call()
        except anthropic.APIError as error:
            return str(error)
"""
TESTS = """
@pytest.fixture
def late():
    yield
    call()

@pytest.fixture(scope="module")
def wide():
    with Session(mode="live"):
        yield
        call()

def test_teardown(wiretest, late):
    pass

def test_block():
    with Session(mode="live"):
        call()

def test_after_the_block():
    message = caught()
    raise ExceptionGroup("all", [ValueError(message)]) from KeyError(message)

def test_passes_and_logs(record_property):
    print(message := caught())
    logging.error(message)
    record_property("error", message)

def test_skips():
    pytest.skip(caught())

def test_is_expected_to_fail():
    pytest.xfail(caught())

def test_wider_fixture(wide):
    pass
"""


@pytest.fixture
def provider():
    def refuse(request):
        error = b'{"error": {"message": "Refused %s"}}' % KEY.encode()
        return Response(401, {"content-type": "application/json"}, error)

    with Server(refuse) as server:
        yield server


@pytest.mark.parametrize("arguments", [["-l"], ["--tb=no"], ["-n1"]], ids=["locals", "no traceback", "xdist"])
def test_no_report_holds_the_key(project, provider, arguments):
    (project.path / "key").write_text(KEY)
    project.write(AGENT + TESTS)
    options = ["--wiretest=live", "-rA", "-vv", "--junitxml=junit.xml", "-o", "junit_logging=all"]
    options += ["-o", "junit_family=xunit1"]
    result = project.run(*options, *arguments, url=provider.url)
    result.assert_outcomes(passed=3, failed=2, errors=2, skipped=1, xfailed=1)
    for text in (result.stdout.str(), (project.path / "junit.xml").read_text()):
        assert "Refused REDACTED" in text
        assert KEY[:12] not in text


def test_a_key_from_the_environment_is_not_reported(project, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", key := "Zk81hQv0aX7LmN3pR5tYw9Bc")
    project.write("""
        def test_fails(wiretest):
            print(os.environ["ANTHROPIC_API_KEY"])
            run()

        def test_skips(wiretest):
            pytest.skip(os.environ["ANTHROPIC_API_KEY"])
    """)
    with Server(lambda request: json_response({"error": f"{key} is revoked"}, 401)) as server:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
        result = project.run("--wiretest=record", "--junit-xml=report.xml")
    assert "REDACTED is revoked" in result.stdout.str()
    assert key not in result.stdout.str() + (project.path / "report.xml").read_text()


def test_a_key_that_pytest_shortens_leaves_no_half(project, provider):
    (project.path / "key").write_text(KEY)
    project.write(AGENT + "def test_it():\n    assert caught().partition('Refused ')[2] * 3 == 'welcome'")
    output = project.run(url=provider.url).stdout.str()
    assert "'REDACTED..." in output
    assert KEY[:10] not in output


def test_no_warning_holds_the_key(project, provider):
    (project.path / "key").write_text(KEY)
    project.write(AGENT + "def test_warns():\n    warnings.warn(caught())")
    output = project.run("-W", "default", url=provider.url).stdout.str()
    assert "Refused REDACTED" in output
    assert KEY not in output


def test_no_log_holds_the_key_but_a_test_can_still_find_it(project, provider):
    (project.path / "key").write_text(KEY)
    tests = """
def test_fixture(wiretest, caplog):
    try:
        call()
    except anthropic.APIError:
        logging.exception("In the fixture.")
    assert pathlib.Path("key").read_text() in caplog.text

def test_own_handler():
    logger = logging.Logger("own")
    logger.addHandler(handler := logging.FileHandler("own.log"))
    logger.error("After the block: %s", caught())
    handler.close()
"""
    project.write(AGENT + tests)
    result = project.run("--wiretest=live", "-s", "-o", "log_cli=1", "--log-file=run.log", url=provider.url)
    result.assert_outcomes(passed=2)
    for text in (result.stdout.str(), *((project.path / name).read_text() for name in ("run.log", "own.log"))):
        assert "Refused REDACTED" in text
        assert KEY not in text


def test_a_traceback_from_a_session_holds_no_key(provider):
    def fail():
        try:
            with anthropic.Anthropic(base_url=provider.url, api_key=KEY, max_retries=0) as client:
                client.messages.create(model="claude-x", max_tokens=9, messages=[{"role": "user", "content": "Hi."}])
        except anthropic.APIError as error:
            group = ExceptionGroup("all", [OSError(13, str(error)), ValueError(error.body)])
            group.add_note(str(error))
            raise group from error

    with pytest.raises(ExceptionGroup) as raised, Session(mode="live"):
        fail()
    text = "".join(traceback.format_exception(raised.value))
    assert text.count("Refused REDACTED") == 4
    assert KEY not in text


def test_what_is_kept_for_reports_holds_no_body():
    with Session() as session:
        session.script("Done.")
        ask(NOWHERE)
    request = weakref.ref(session.exchanges[0].request)
    del session
    gc.collect()
    assert request() is None
