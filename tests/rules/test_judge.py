import copy
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.rules import providers as at
from tests.rules.judging import encoded, judge, verdicts, with_body
from tests.support.pictures import PNG
from wiretest.conversation import media
from wiretest.conversation.http import Request, Response
from wiretest.rules import RULES, Judge
from wiretest.rules import examples as ex
from wiretest.rules.media_support import fate_in_result
from wiretest.wires.reader import Reader

AS_TEXT = at.chat_result(json.dumps([{"type": "image", "data": encoded(PNG)}]))
NEXT_ROUND = [ex.chat_turn(ex.chat_call("call_2")), ex.tool_message(encoded(PNG), id="call_2")]


def read(example, status=0):
    return Reader().add(Request("POST", example.url, {}, json.dumps(example.body).encode()), Response(status))


def test_a_finding_reads_like_a_compiler_error():
    [finding] = judge(AS_TEXT)
    assert str(finding).splitlines() == [
        "screenshot (openai-chat, request 1): the image reached the model as text",
        "  at    messages[2].content",
        f"""  sent  '[{{"type": "image", "data": "{media.label(PNG)}"}}]'""",
        "  help  send an image block; see `wiretest rules image-as-text`",
        f"  basis grade B, likely: {RULES['image-as-text'].scopes[0].source}",
    ]


@pytest.mark.parametrize("name", RULES)
def test_a_finding_names_its_evidence(name):
    for finding in judge(RULES[name].bad):
        assert (finding.grade, finding.source) in [(scope.grade, scope.source) for scope in RULES[name].scopes]
        assert (finding.severity == "warning") == (finding.grade == "C" or bool(finding.doubt))
        assert str(finding).splitlines()[-1] == f"  basis {finding.basis}"


def test_a_warning_on_good_evidence_says_why():
    [finding] = judge(RULES["too-many-cache-marks"].bad.to("https://llm.example.com/v1/messages"))
    assert finding.basis.startswith("grade B, a warning since a gateway may repair it: several codebases")


def test_a_fault_is_reported_once_and_a_second_one_too():
    history = AS_TEXT.body["messages"]
    longer = with_body(AS_TEXT, messages=history + NEXT_ROUND)
    shifted = with_body(AS_TEXT, messages=[{"role": "system", "content": "Be brief."}, *history, *NEXT_ROUND])
    findings = judge(AS_TEXT, AS_TEXT, longer, shifted)
    assert [(one.exchange, one.location) for one in findings] == [
        (0, "messages[2].content"),
        (2, "messages[4].content"),
    ]


def test_the_same_history_is_judged_again_for_another_provider():
    example = at.chat_result([ex.image_url()])
    assert [finding.exchange for finding in judge(example.to(at.XAI), example)] == [1]


@pytest.mark.parametrize("status", [200, 400])
def test_the_recorded_status_changes_nothing(status):
    assert Judge().judge(read(AS_TEXT, status)) == judge(AS_TEXT)
    assert Judge().judge(read(ex.chat(), status)) == []


def test_other_traffic_is_not_judged():
    assert Judge().judge(read(AS_TEXT.to("https://example.com/upload"))) == []


def test_recorded_text_is_shown_without_secrets_or_control_codes():
    name = "\x1b[2Jhunter2"
    example = ex.anthropic(ex.tool_result("hunter2\ud83d"), said=[ex.tool_use(name=name, hunter2=1)])
    findings = judge(example, redact=lambda text: text.replace("hunter2", "REDACTED"))
    shown = "".join(f"{finding} {finding!r}" for finding in findings)
    assert len(findings) == 3
    assert "hunter2" not in shown
    assert shown.replace("\n", "").isprintable()


@pytest.mark.parametrize(
    ("url", "model", "severity"),
    [
        ("http://127.0.0.1:9000/v1/messages", "claude-sonnet-4-6", "error"),
        ("http://localhost:9000/v1/messages", "test-model", "error"),
        ("https://llm.example.com/v1/messages", "claude-sonnet-4-6", "error"),
        ("https://llm.example.com/v1/messages", "test-model", "warning"),
        ("http://127.0.0.1:9000/v1/messages", "qwen3-coder", "warning"),
        ("https://api.deepseek.com/anthropic/v1/messages", "claude-sonnet-4-6", "warning"),
    ],
)
def test_host_and_model_decide_the_severity(url, model, severity):
    example = with_body(RULES["image-in-error-result"].bad, model=model).to(url)
    assert verdicts(example) == [f"image-in-error-result {severity} rejected"]


@pytest.mark.parametrize(
    ("example", "fate"),
    [
        (at.claude_result([ex.image()]), "seen"),
        (at.chat_result([ex.image_url()]), "ignored"),
        (at.chat_result([ex.image_url()]).to(at.XAI), "seen"),
        (at.chat_result([ex.image_url()]).to(at.OPENROUTER), "unknown"),
        (ex.gemini([ex.gemini_response(parts=[ex.inline_data()])], model="gemini-2.5-pro"), "refused"),
        (
            ex.converse(ex.converse_result(ex.converse_image()), model="arn:aws:bedrock:us-east-1:1:profile/a"),
            "unknown",
        ),
    ],
)
def test_the_fate_of_an_image_in_a_result(example, fate):
    exchange = read(example)
    [image] = exchange.tool_results[0].media
    assert fate_in_result(exchange, image) == fate


EXAMPLES = [example for rule in RULES.values() for example in (rule.bad, rule.good)]
EXAMPLES += [at.ollama(images=[ex.PNG]), at.interactions(at.STEP_CALL, at.STEP_RESULT), at.mistral(ex.user())]
ODD_VALUES = [None, True, 0, "", " ", "\ud83d", "data:", [], [[]], [None], {}, {"type": []}, {"type": "text"}]


def slots_in(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from slots_in(value[key])


@settings(max_examples=1500)
@given(st.randoms(use_true_random=True))
def test_any_damaged_request_gets_findings_that_can_be_shown(random):
    example = random.choice(EXAMPLES)
    body, reply = json.loads(json.dumps([example.body, example.earlier_reply or {}]))
    donor = [owner[key] for owner, key in slots_in(random.choice([example, random.choice(EXAMPLES)]).body)]
    for _ in range(random.randint(1, 3)):
        if not (slots := [*slots_in(body), *slots_in(reply)]):
            break
        owner, key = random.choice(slots)
        if random.random() < 0.2:
            del owner[key]
        else:
            owner[key] = copy.deepcopy(random.choice(random.choice([ODD_VALUES, donor])))
    reader, judge = Reader(), Judge()
    for sent, answer in [(example.body, reply), (body, {})]:
        request = Request("POST", example.url, {}, json.dumps(sent).encode())
        exchange = reader.add(request, Response(200, {}, json.dumps(answer).encode()))
        for finding in judge.judge(exchange):
            assert finding.location
            assert str(finding).replace("\n", "").isprintable()
            assert ex.PNG not in str(finding)
