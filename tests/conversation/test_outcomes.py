import pytest

from wiretest.checks.verdict_lines import parse_lines
from wiretest.conversation.outcomes import Item, Outcome


@pytest.mark.parametrize("outcome", Outcome)
def test_a_stored_line_is_read_back_typed(outcome):
    [line] = parse_lines([f"shot: error flag {outcome}"])
    assert line.item is Item.ERROR_FLAG
    assert line.outcome is outcome


def test_words_that_this_release_does_not_know_are_kept_and_are_no_loss():
    [line] = parse_lines(["shot: hologram half seen <bytes 1B 00000000>"])
    assert str(line) == "shot: hologram half seen <bytes 1B 00000000>"
    assert (line.is_loss, line.outcome.rank) == (False, 1)
    assert line.item not in list(Item)
