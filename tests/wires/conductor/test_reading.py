import json
import re
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from examples.conductor.executions import Use, compose
from tests.support.pictures import PNG
from tests.wires.conductor.support import CLOSE, EVERY_KIND, IMAGE, PDF, TRANSFER, asked, read, save, summary
from wiretest import WiretestError, load
from wiretest.cli import main
from wiretest.errors import NotARecordingError

both_paths = pytest.mark.parametrize("dynamic", [False, True], ids=["static", "dynamic"])


@both_paths
def test_every_kind_of_tool_is_one_call_and_a_transfer_is_none(tmp_path, dynamic):
    traffic = read(tmp_path, EVERY_KIND[:4], EVERY_KIND[4:], [TRANSFER], dynamic=dynamic)
    assert [exchange.wire for exchange in traffic.exchanges] == ["conductor"]
    assert summary(traffic) == asked(*EVERY_KIND)
    assert [(call.result.text, call.result.images, call.result.is_error) for call in traffic.tool_calls] == [
        ("Done.", [], False),
        (json.dumps(EVERY_KIND[1].output), [], False),
        ("Shot.", [PNG], False),
        ("Salut.", [], False),
        ('{"sizeBytes": 9}', [], False),
        ("the service is down", [], True),
        ("Unknown tool 'do_magic'.", [], True),
    ]


@pytest.mark.parametrize(
    ("use", "outcome"),
    [
        (replace(CLOSE, attempts=("FAILED", "COMPLETED")), ("Done.", False)),
        (replace(CLOSE, attempts=("TIMED_OUT",), error=""), ("TIMED_OUT", True)),
        (replace(CLOSE, attempts=("FAILED", "SCHEDULED")), None),
        (replace(CLOSE, output={"result": 0}), ("0", False)),
        (replace(CLOSE, output={}), ("", False)),
        (replace(CLOSE, output={"isError": True}), ('{"isError": true}', False)),
        (replace(CLOSE, kind="mcp", output={"content": [{"text": "No."}], "isError": True}), ("No.", True)),
        (
            replace(CLOSE, kind="mcp", output={"content": [{"type": "resource", "resource": {"text": "A"}}]}),
            ("A", False),
        ),
    ],
)
def test_the_last_attempt_decides(tmp_path, use, outcome):
    [call] = read(tmp_path, [use]).tool_calls
    assert (call.result and (call.result.text, call.result.is_error)) == outcome


def test_attempts_are_ranked_by_count_and_not_by_place(tmp_path):
    execution = compose([replace(CLOSE, attempts=("FAILED", "COMPLETED"))])
    execution["tasks"][3:5] = reversed(execution["tasks"][3:5])
    assert not load(save(tmp_path, execution)).tool_calls[0].result.is_error


def test_whole_numbers_may_have_a_point(tmp_path):
    execution = json.loads(json.dumps(compose([replace(CLOSE, attempts=("FAILED", "COMPLETED"))])), parse_int=float)
    assert load(save(tmp_path, execution)).tool_calls[0].result.text == "Done."


def test_a_retried_model_task_counts_once(tmp_path):
    execution = compose([CLOSE])
    execution["tasks"].insert(2, {**execution["tasks"][1], "retryCount": 1})
    assert summary(load(save(tmp_path, execution))) == asked(CLOSE)


IDS = st.sampled_from(["a", "a_0", "a_1", "a_0_1", "a__1", "a__2", "a_retry1", "functions.x:0", "(.*", "7"])


@given(st.lists(st.lists(IDS, min_size=1, max_size=4, unique=True), min_size=1, max_size=3), st.booleans())
def test_ids_are_opaque_and_may_recur_in_later_turns(tmp_path_factory, ids, dynamic):
    turns = [[Use(one, "x", output={"result": f"{n} {one}"}) for one in turn] for n, turn in enumerate(ids)]
    calls = read(tmp_path_factory.getbasetemp(), *turns, dynamic=dynamic).tool_calls
    uses = [use for turn in turns for use in turn]
    assert [(call.id, call.result.text) for call in calls] == [(use.id, use.output["result"]) for use in uses]


@pytest.mark.parametrize(
    ("use", "reference"),
    [(EVERY_KIND[1], "call_http_5__1"), (CLOSE, "rewritten__1")],
    ids=["by id under another index", "by name"],
)
def test_a_task_under_an_unexpected_reference_is_found(tmp_path, use, reference):
    execution = compose([use], dynamic=True)
    execution["tasks"][3]["referenceTaskName"] = reference
    assert load(save(tmp_path, execution)).tool_calls[0].result.raw["outputData"]


def test_parallel_calls_that_share_an_id_go_by_index(tmp_path):
    traffic = read(tmp_path, [replace(CLOSE, output={"result": word}) for word in ("one", "two")])
    assert [call.result.text for call in traffic.tool_calls] == ["one", "two"]


@pytest.mark.parametrize("attempts", [("COMPLETED",), ()])
def test_a_tool_that_is_only_named_like_a_transfer_counts(tmp_path, attempts):
    use = Use("call_1", "bank_transfer_to_savings", attempts=attempts)
    assert summary(read(tmp_path, [use], status="RUNNING")) == asked(use)


@both_paths
def test_without_model_tasks_the_dispatch_script_has_the_calls(tmp_path, dynamic):
    traffic = read(tmp_path, EVERY_KIND, [TRANSFER], dynamic=dynamic, without=["LLM_CHAT_COMPLETE"])
    assert summary(traffic) == asked(*EVERY_KIND)


@both_paths
def test_without_either_the_tasks_tell(tmp_path, dynamic):
    execution = compose(EVERY_KIND[:3], EVERY_KIND[3:], [TRANSFER], dynamic=dynamic)
    execution["tasks"] = [task for task in execution["tasks"] if not re.search("llm|enrich", task["referenceTaskName"])]
    traffic = load(save(tmp_path, execution))
    assert [call[:2] for call in summary(traffic)] == [call[:2] for call in asked(*EVERY_KIND)]
    assert [call.result.is_error for call in traffic.tool_calls] == [False] * 5 + [True] * 2
    report = [(use.name, use.arguments) for use in EVERY_KIND]
    traffic.assert_reported(report)
    with pytest.raises(AssertionError, match=r"close_ticket .*: the arguments are changed"):
        traffic.assert_reported([(CLOSE.name, {"ticket": 8}), *report[1:]])


def test_survival_judges_the_tasks_output(tmp_path):
    traffic = read(tmp_path, EVERY_KIND, dynamic=True)
    traffic.assert_survived("snap", text="Shot.", image=PNG, error=False, arguments={"page": "a"})
    traffic.assert_survived("refund", text="is down", error=True)
    traffic.assert_survived("print_summary", image=PDF["location"])
    with pytest.raises(AssertionError, match=r"the image .* was lost"):
        traffic.assert_survived("close_ticket", image=PNG)
    with pytest.raises(AssertionError, match="the error flag was lost"):
        traffic.assert_survived("close_ticket", error=True)


@both_paths
def test_what_the_next_turn_loses_only_warns(tmp_path, dynamic):
    findings = read(tmp_path, EVERY_KIND, dynamic=dynamic).findings
    assert {(finding.severity, finding.effect) for finding in findings} == {("warning", "lost")}
    assert [(finding.rule, finding.tool) for finding in findings] == [
        ("task-error-hidden", "refund"),
        ("task-media-as-text", "snap"),
        *(("task-result-renamed", tool) for tool in ("snap", "translator", "print_summary")),
    ]
    assert read(tmp_path, EVERY_KIND, dynamic=dynamic, status="TERMINATED").findings == []


def test_check_show_and_import(tmp_path, capsys):
    path, cassette = str(save(tmp_path, compose(EVERY_KIND, [TRANSFER]))), tmp_path / "out" / "cassette.json"
    assert (main(["check", path]), main(["check", "--strict", path]), main(["show", path])) == (0, 1, 0)
    shown = capsys.readouterr().out
    assert "7 tool calls (7 answered, 2 flagged as an error)" in shown
    assert IMAGE["data"][:40] not in shown
    assert main(["import", path, "-o", str(cassette)]) == 0
    assert summary(load(cassette)) == asked(*EVERY_KIND)


def test_the_python_sdks_dump_is_read(tmp_path):
    def snake(fields):
        return {re.sub("[A-Z]", lambda match: f"_{match[0].lower()}", key): value for key, value in fields.items()}

    execution = compose([CLOSE])
    dumped = snake({**execution, "tasks": [*map(snake, execution["tasks"])]})
    assert summary(load(save(tmp_path, dumped))) == asked(CLOSE)


def changed(index, **fields):
    execution = compose([CLOSE])
    execution["tasks"][index].update(fields)
    return execution


WITHOUT_INPUTS = [{key: task[key] for key in task if key != "inputData"} for task in compose([CLOSE])["tasks"]]


@pytest.mark.parametrize(
    ("execution", "cause"),
    [
        ({"workflowId": "1", "workflowName": "a"}, "it has no `tasks`"),
        ({"workflowId": "1", "tasks": {}}, "`tasks` is not a list"),
        ({"workflowId": "1", "tasks": [3]}, "tasks[0] is not an object"),
        ({"workflowId": "1", "status": "COMPLETED", "tasks": []}, "saved without its tasks"),
        ({"executionId": "1", "tasks": WITHOUT_INPUTS}, "`/api/agent/execution/{id}` leaves out"),
        (changed(3, status=None), "tasks[3].status is missing"),
        (changed(3, outputData="Done."), "tasks[3].outputData is not an object"),
        (changed(3, retryCount="1"), "tasks[3].retryCount is not a whole number"),
        (changed(1, outputData={"toolCalls": "x"}), "tasks[1].outputData.toolCalls is not a list"),
        (changed(1, outputData={"toolCalls": [{}]}), "toolCalls[0] has no name"),
        (changed(1, outputData={}, externalOutputPayloadStoragePath="s3://x"), "external storage"),
    ],
)
def test_a_malformed_execution_names_its_fault(tmp_path, execution, cause):
    with pytest.raises(WiretestError, match=rf"execution\.json: .*{re.escape(cause)}.*includeTasks=true"):
        load(save(tmp_path, execution))


def test_a_file_that_was_cut_short_is_damaged(tmp_path):
    path = save(tmp_path, compose([CLOSE]))
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(WiretestError, match="its JSON is damaged"):
        load(path)


@pytest.mark.parametrize(
    "document",
    [
        {"version": "2.0.0", "tasks": [{"label": "build"}]},
        {"workflowId": "1"},
        {"name": "a definition", "tasks": [{"taskReferenceName": "a", "type": "HTTP"}]},
        {"workflow_id": "1", "tasks": [{"task_id": "a"}]},
    ],
)
def test_other_files_with_tasks_are_no_executions(tmp_path, document):
    with pytest.raises(NotARecordingError):
        load(save(tmp_path, document))


def places_in(value):
    for key, member in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(member, dict | list):
            yield from places_in(member)


@given(st.integers(0, 10**6), st.sampled_from([None, 3, "x", [], [[]], {}, {"a": None}, True]), st.booleans())
def test_any_one_wrong_value_is_read_or_refused(tmp_path_factory, place, wrong, with_model):
    execution = json.loads(json.dumps(compose(EVERY_KIND)))
    execution["tasks"] = execution["tasks"][0 if with_model else 3 :]
    places = list(places_in(execution))
    holder, key = places[place % len(places)]
    holder[key] = wrong
    assert main(["show", str(save(tmp_path_factory.getbasetemp(), execution))]) in (0, 2)
