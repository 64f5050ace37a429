"""Which runs count as those of a call that the script cut."""

from contextlib import nullcontext

import pytest

from tests.spy.agent import converse, result
from wiretest import Call, Cut, Session
from wiretest.spy import matching_runs


def outcomes(session):
    return [verdict.outcome for verdict in session._log.cut_verdicts()]


@pytest.mark.parametrize(("offered", "has_run"), [(["web_search"], True), (["web_search", "search"], False)])
def test_a_tool_that_is_offered_under_its_own_name_is_not_behind_another(offered, has_run):
    with pytest.raises(AssertionError, match="the tool ran") if has_run else nullcontext(), Session() as session:
        search = session.spy(lambda query: "Found.", name="search")
        session.script(Cut(Call("web_search", {"query": "lamps"}), "max_tokens"), "Done.")
        converse(lambda calls: [result("Cut short.", failed=bool(search("desks")))], offered)


def test_another_tools_run_does_not_take_a_call_whose_arguments_were_rewritten():
    with Session() as session:
        save, log = session.spy(lambda file: "Saved.", name="save"), session.spy(lambda path: None, name="log")
        call = Call("save", {"path": "a"})
        session.script(Cut(call, "max_tokens"), call, "Done.")
        answers = iter([lambda: result("Cut short.", failed=True), lambda: log("a") or result(save("/work/a"))])
        converse(lambda calls: [next(answers)()], ["save"])
    assert outcomes(session) == ["not run"]


def test_a_run_is_compared_only_with_the_calls_of_its_turn(monkeypatch):
    rounds, looked_at = 30, []
    with Session() as session:
        save = session.spy(lambda path: "Saved.", name="save")
        calls = [Call("save", {"path": str(number)}) for number in range(rounds)]
        session.script(Cut(calls[0], "max_tokens"), *calls, "Done.")
        converse(
            lambda calls: [result(save(**calls[0].input)) if calls[0].input else result("Cut.", failed=True)], ["save"]
        )

    def when(run):
        looked_at.append(run)
        return vars(run)["requests_before"]

    monkeypatch.setattr(matching_runs.ToolRun, "requests_before", property(when, lambda run, value: None), False)
    assert outcomes(session) == ["not run"]
    assert 0 < len(looked_at) < 15 * rounds
