"""The option `hosts`, and the file of measurements. Host names are only data here."""

import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wiretest.conversation.http import Request
from wiretest.conversation.measurement import Measurement
from wiretest.errors import WiretestError
from wiretest.probe.destination import Destination
from wiretest.probe.refusals import choose_examples
from wiretest.rules import examples as ex
from wiretest.rules.measured import BY_FATE
from wiretest.session.exchange_log import ExchangeLog
from wiretest.settings.measured import MEASURED_FILE, as_text, read_measurements
from wiretest.settings.options import Options
from wiretest.settings.project import Project
from wiretest.wires.clients import CLIENTS

HOST = "https://llm.example.com"
IMAGE_IN_RESULT = ex.chat(ex.chat_turn(), ex.tool_message([ex.image_url()]), model="house").to(
    f"{HOST}/v1/chat/completions"
)
IMAGE_IN_FAILURE = ex.anthropic(ex.tool_result([ex.text("No."), ex.image()], is_error=True)).to(f"{HOST}/v1/messages")


def findings(request, options):
    if isinstance(request, ex.Example):
        request = Request("POST", request.url, {}, json.dumps(request.body).encode())
    log = ExchangeLog(options)
    log.add(request)
    return log.findings


def verdicts(request, options):
    return [f"{one.rule} {one.severity} {one.effect}" for one in findings(request, options)]


@pytest.mark.parametrize(
    ("hosts", "expected"),
    [
        ("other.example.com=openai", ["media-in-result warning lost"]),
        ("llm.example.com:8443=openai", ["media-in-result warning lost"]),
        ("llm.example.com = openai  # it only adds a key", ["media-in-result error lost"]),
        ("*.example.com=openai, llm.example.com=xai", []),
    ],
)
def test_a_host_is_judged_as_the_provider_that_it_is_said_to_be(hosts, expected):
    assert verdicts(IMAGE_IN_RESULT, Options().extended({"hosts": hosts})) == expected


@pytest.mark.parametrize("entry", ["llm.example.com", "llm.example.com=opnai", "llm.example.com/v1=openai", "=openai"])
def test_an_entry_that_would_do_nothing_is_refused(entry):
    with pytest.raises(WiretestError, match="bad wiretest option `hosts`"):
        Options().extended({"hosts": entry})


def test_the_ini_file_and_the_marker_name_hosts(pytester):
    pytester.makeini("[pytest]\nwiretest_hosts = localhost=groq")
    pytester.makepyfile("""
        import openai, pytest

        def provider(wiretest):
            wiretest.script("Hello.")
            openai.OpenAI().chat.completions.create(model="m", messages=[{"role": "user", "content": "Hi."}])
            return wiretest.exchanges[0].provider, wiretest.exchanges[0].dialect

        def test_ini(wiretest):
            assert provider(wiretest) == ("groq", "openai-chat")

        @pytest.mark.wiretest(hosts="127.0.0.1=xai")
        def test_marker(wiretest):
            assert provider(wiretest) == ("xai", "openai-chat")
    """)
    pytester.runpytest().assert_outcomes(passed=2)


def measured(wire, model, media=(), rules=()):
    return Options(measured=(Measurement("llm.example.com", wire, model, "2026-01-02", media, rules),))


@pytest.mark.parametrize(
    ("in_result", "in_failure", "expected"),
    [
        ("unknown", "unknown", ["image-in-error-result error rejected"]),
        ("seen", "seen", []),
        ("seen", "ignored", ["image-in-error-result error lost"]),
        ("refused", "refused", ["media-in-result error rejected"]),
    ],
)
def test_each_place_has_its_own_measurement(in_result, in_failure, expected):
    media = (("image", "in-result", in_result), ("image", "in-failed-result", in_failure))
    assert verdicts(IMAGE_IN_FAILURE, measured("anthropic", "claude-sonnet-4-6", media)) == expected


def test_a_model_that_was_found_to_see_is_no_text_model():
    example = ex.chat(ex.user(ex.image_url()), model="gpt-oss-120b").to(f"{HOST}/v1/chat/completions")
    assert verdicts(example, Options()) == ["unsupported-media-type warning rejected"]
    assert verdicts(example, measured("openai-chat", "gpt-oss-120b", (("image", "after-results", "seen"),))) == []


@pytest.mark.parametrize("wire", CLIENTS)
def test_every_measured_answer_changes_its_rules_verdict_and_is_cited(wire):
    pairs, _ = choose_examples(Destination(CLIENTS[wire], "house", HOST))
    wrong = []
    for name, bad, good in (pair for pair in pairs if pair.rule not in BY_FATE):
        refused, accepted = (measured(wire, "house", rules=((name, answer),)) for answer in ("refused", "accepted"))
        failure = f"{name} error rejected"
        cited = [one for one in findings(bad, refused) if (one.rule, one.severity) == (name, "error")]
        if not (cited and "on 2026-01-02" in str(cited[0])) or failure in verdicts(good, refused) + verdicts(
            bad, accepted
        ):
            wrong.append((name, verdicts(bad, refused), verdicts(good, refused), verdicts(bad, accepted)))
    assert wrong == []


def test_the_file_is_read_back_as_it_was_written(tmp_path):
    first = Measurement("[::1]:8000", "ollama", "größe", "2026-01-02", (("image", "in-result", "seen"),))
    second = replace(first, model="later", rules=(("a-rule-of-a-later-release", "refused"),))
    (tmp_path / MEASURED_FILE).write_text(as_text([second, first]))
    assert Project(tmp_path).options.measured == (first, second)


WORDS = st.sampled_from(["h", "a b", "", "image", "in-result", "seen", "refused"])
VALUES = st.recursive(
    WORDS | st.none() | st.integers(),
    lambda inner: st.dictionaries(WORDS, inner, max_size=2) | st.lists(inner, max_size=1),
    max_leaves=4,
)


@given(st.dictionaries(st.sampled_from(["host", "model", "media", "rules"]), VALUES, max_size=2))
def test_any_file_is_read_or_refused_by_name(tmp_path_factory, changes):
    path = tmp_path_factory.getbasetemp() / "fuzzed.json"
    entry = dict.fromkeys(["host", "wire", "model", "date"], "h") | changes
    path.write_text(json.dumps({"wiretest_measured": 1, "models": [entry]}))
    try:
        outcome = hash(read_measurements(path))
    except WiretestError as error:
        outcome = str(error)
    assert isinstance(outcome, int) or "fuzzed.json cannot be read" in outcome
