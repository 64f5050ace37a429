"""What may stand where a recording has REDACTED."""

import pytest

from wiretest.secrets.scrubbing import Scrubber
from wiretest.secrets.substitutes import differs_only_in_secrets

RECORDED = "first REDACTED and then REDACTED and done"


@pytest.mark.parametrize(
    ("sent", "is_same"),
    [
        ("first k3Jd82hfQ0zm1Xp7 and then Zx81LmQp02vBn4Rt and done", True),
        ("first REDACTED and then Zx81LmQp02vBn4Rt and done", True),
        ("first k3Jd82hfQ0zm1Xp7 and next Zx81LmQp02vBn4Rt and done", False),
        ("first the weather report and then Zx81LmQp02vBn4Rt and done", False),
        ("first k3Jd82hfQ0zm1Xp7 and then Zx81LmQp02vBn4Rt", False),
    ],
)
def test_each_of_several_places_takes_one_secret_and_the_text_between_them_counts(sent, is_same):
    assert differs_only_in_secrets("messages[0].content", RECORDED, sent, Scrubber()) is is_same
