import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.sdks import Outcome, gemini, openai_chat
from wiretest import Call, Session
from wiretest.conversation.cuts import find_cut

LOG = "".join(f'line {number}: "ok"\n' for number in range(200))
MARKERS = ["", "…", "... [truncated]", "\n[... 120 lines omitted ...]\n", "…512 tokens truncated…"]


@given(st.sampled_from([0, 20, 333]), st.sampled_from([0, 20, 333]), st.sampled_from(MARKERS))
def test_any_cut_is_found(head, tail, marker):
    cut = find_cut(LOG, f"{LOG[:head]}{marker}{LOG[len(LOG) - tail :]}")
    assert (cut and (bool(cut.head), bool(cut.tail))) == ((bool(head), bool(tail)) if head or tail else None)


@pytest.mark.parametrize("sent", [LOG, f"Output: {LOG}", LOG.replace("line 99:", "row 99:"), "[cleared]", "", "line 0"])
def test_other_changes_are_no_cut(sent):
    assert find_cut(LOG, sent) is None


@given(st.text("ab .…", max_size=40), st.text("ab .…", max_size=40))
def test_what_is_said_to_be_left_is_there(whole, sent):
    if cut := find_cut(whole, sent):
        assert cut.head + cut.tail < len(whole)
        assert whole[: cut.head] in sent
        assert whole[len(whole) - cut.tail :] in sent


@pytest.mark.parametrize("agent", [openai_chat, gemini])
@pytest.mark.parametrize("wrap", [str, lambda text: json.dumps({"output": text, "exit_code": 0})], ids=["bare", "JSON"])
@pytest.mark.parametrize(
    ("sent", "where", "spot"),
    [
        (LOG[:1000], "at the end", "line 70"),
        (f"[earlier output dropped...]{LOG[-1000:]}", "at the start", "dropped...]"),
        (f"Total output lines: 200\n\n{LOG[:500]}…512 tokens truncated…{LOG[-500:]}", "in the middle", "512 tokens"),
    ],
    ids=["end", "start", "middle"],
)
def test_survival_shows_the_cut(agent, wrap, sent, where, spot):
    with Session() as session:
        session.script(Call("run"), "Done.")
        agent.run({"run": Outcome(wrap(sent))})
    with pytest.raises(AssertionError, match=f"the text was truncated {where}, by .*\n.*\n  was .*\n  sent .*{spot}"):
        session.assert_survived("run", text=LOG)
