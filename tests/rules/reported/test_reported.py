"""Each reported fault is caught, and its good twin passes. docs/accuracy.md counts these."""

import pytest

from tests.rules.reported import batch_1, batch_2, batch_3, batch_4, batch_5, batch_6
from tests.rules.reported.scoring import outcome

CASES = [case for batch in (batch_1, batch_2, batch_3, batch_4, batch_5, batch_6) for case in batch.CASES]
MISSED = {
    "groq-reasoning-field-on-assistant": "Groq's SDK now defines the field",
    "cohere-message-beside-tool-results": "Cohere's first chat API is no wire of wiretest's",
    "cohere-message-beside-results": "Cohere's first chat API is no wire of wiretest's",
    "converse-cache-point-after-reasoned-turn": "one report, against the usual place for a cache point",
    "mistral-text-beside-call": "one report with a guessed cause, and Mistral's own replies have this form",
    "responses-computer-call-action": "one report, and the SDK's types allow both fields",
}
ONLY_WARNED = {
    "the provider has also been recorded to accept it": """
        mistral-reminder-after-tool-result mistral-user-after-tool mistral-prefixed-id mistral-counter-as-call-id
        mistral-prefixed-call-id gemini-parallel-results-in-two-turns gemini-responses-in-separate-turns
        deepseek-image-from-vision-tool""",
    "the limit has since been raised": """
        chat-foreign-call-id-of-43 chat-id-of-42 wide-picture-among-more-than-twenty
        many-screenshots-over-2000-pixels""",
    "a gateway stands between, and may mend it": """
        openrouter-mark-copied-to-each-result openrouter-kimi-reasoning-text-dropped responses-item-id-of-408
        strict-uri-format""",
    "one report for that host": """
        xai-nested-union-at-the-root xai-custom-tool-items xai-empty-arguments vertex-enum-format-without-values
        cut-leaves-lone-surrogate converse-empty-signature-added qwen-tool-name-over-64""",
    "it rests on a default that only the model's name hints at": "chat-tools-with-default-reasoning",
}


def expected(case):
    if case.name in MISSED:
        return ["missed"]
    if any(case.name in names.split() for names in ONLY_WARNED.values()):
        return ["warning"]
    if isinstance(case.expect, dict):
        return ["loss"]
    return ["error"] if case.expect == "error" else ["error", "warning"]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_a_reported_fault(case, tmp_path):
    assert outcome(case, tmp_path) in expected(case), f"{case.source}: {case.what}"


def test_each_exception_names_a_case():
    assert {*MISSED, *" ".join(ONLY_WARNED.values()).split()} <= {case.name for case in CASES}
