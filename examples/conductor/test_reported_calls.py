"""conductor-python 2.0.0 misreports an agent's tool calls. wiretest names each fault, and passes a fixed runtime."""

import pytest
from conductor.ai.agents import Agent, AgentRuntime
from conductor.client.configuration.configuration import Configuration
from executions import Use, compose
from fixed_runtime import FixedRuntime
from stub import serving

TICKET = {"ticket": 7}
RUNS = {
    "an HTTP tool and a worker": (
        compose([Use("call_a1", "fetch_ticket", TICKET, "http"), Use("call_b2", "close_ticket", TICKET)]),
        [
            "close_ticket (conductor, request 1): the arguments are changed in calls[0]",
            "fetch_ticket (conductor, request 1): the call is missing from the reported calls",
        ],
    ),
    "ids that are not OpenAI's": (
        compose([Use("toolu_01A", "read_ticket", TICKET)], [Use("toolu_01B", "close_ticket", TICKET)]),
        [
            "read_ticket (conductor, request 1): the call is missing from the reported calls",
            "close_ticket (conductor, request 1): the call is missing from the reported calls",
        ],
    ),
    "MCP, an agent, a PDF and a transfer": (
        compose(
            [
                Use("call_a1", "search_notes", TICKET, "mcp", {"content": [{"type": "text", "text": "No notes."}]}),
                Use("call_b2", "translator", {"request": "Say it in French."}, "agent"),
            ],
            [Use("call_c3", "print_summary", {"markdown": "# Ticket 7"}, "pdf")],
            [Use("call_d4", "helpdesk_transfer_to_refunds", kind="transfer")],
            dynamic=True,
        ),
        [
            "print_summary (conductor, request 1): the call is misnamed: calls[0] reports it as 'generate_pdf'",
            "print_summary (conductor, request 1): the arguments are changed in calls[0]",
            "search_notes (conductor, request 1): the call is missing from the reported calls",
            "translator (conductor, request 1): the call is missing from the reported calls",
        ],
    ),
    "a worker that fails three times": (
        compose(
            [Use("call_a1", "closeTicket", TICKET, attempts=("FAILED", "FAILED", "COMPLETED_WITH_ERRORS"))],
            dynamic=True,
            status="FAILED",
        ),
        [
            "closeTicket (conductor, request 1): the call is misnamed: calls[0] reports it as 'closeticket'",
            "closeTicket (conductor, request 1): the call is repeated: calls[1] reports calls[0] again",
            "closeTicket (conductor, request 1): the call is repeated: calls[2] reports calls[0] again",
        ],
    ),
}
each_run = pytest.mark.parametrize(("execution", "faults"), RUNS.values(), ids=RUNS)


@pytest.fixture(autouse=True)
def _no_conductor_account(monkeypatch):
    for name in ("CONDUCTOR_AUTH_KEY", "CONDUCTOR_AUTH_SECRET", "CONDUCTOR_PROXY"):
        monkeypatch.delenv(name, raising=False)


def run_agent(runtime_class, execution):
    with serving(execution) as url, runtime_class(Configuration(server_api_url=url)) as runtime:
        return runtime.run(Agent(name="helpdesk", model="openai/gpt-4o"), "Sort out ticket 7.")


def headlines(failure):
    return [diagnostic.splitlines()[0] for diagnostic in str(failure.value).split("\n\n")]


@each_run
def test_each_fault_in_the_sdks_calls_is_named(wiretest, execution, faults):
    result = run_agent(AgentRuntime, execution)

    with pytest.raises(AssertionError) as failure:
        wiretest.assert_reported(result.tool_calls)

    assert headlines(failure) == faults


def test_the_sdks_empty_events_fail(wiretest):
    result = run_agent(AgentRuntime, compose([Use("call_a1", "close_ticket", TICKET)], dynamic=True))
    wiretest.assert_reported(result.tool_calls)

    with pytest.raises(AssertionError) as failure:
        wiretest.assert_reported(result.tool_calls, result.events)

    assert headlines(failure) == [
        "close_ticket (conductor, request 1): the call is missing from the reported events",
        "the run (conductor): the last event, done or error, is missing, and the execution is COMPLETED",
    ]


@each_run
def test_the_fixed_runtime_passes(wiretest, execution, faults):
    result = run_agent(FixedRuntime, execution)

    wiretest.assert_reported(result.tool_calls, result.events)
