import asyncio
import io
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from types import SimpleNamespace

import pytest
from PIL import Image
from pydantic import BaseModel

from tests.spy.agent import converse, result
from tests.support.pictures import PNG, encoded, picture
from tests.support.sdks.loop import data_url
from wiretest import Call

CART, DESK = Call("screenshot", {"page": "cart"}), Call("screenshot", {"page": "desk"})


def check(session, loss=None, **options):
    if loss is None:
        session.assert_survived(**options)
    else:
        with pytest.raises(AssertionError, match=loss):
            session.assert_survived(**options)


def run_once(session, value, sent):
    def screenshot(page):
        if isinstance(value, Exception):
            raise value
        return value

    def answer(calls):
        with suppress(TimeoutError):
            tool(**calls[0].input)
        return [sent]

    tool = session.spy(screenshot)
    session.script(CART, "Done.")
    converse(answer)


PIL_IMAGE = Image.open(io.BytesIO(PNG))
ROWS = {"city": "Tromsø", "degrees": 21}
TWO_COPIES = {"content": [{"type": "text", "text": json.dumps(ROWS, indent=2)}], "structuredContent": ROWS}


@pytest.mark.parametrize(
    ("value", "sent", "loss"),
    [
        (["A cart.", PNG], result("A cart.", PNG), None),
        (["A cart.", PNG], result("A cart."), "the image .* was lost"),
        (["A cart.", PNG], result("A car", PNG), "the text 'A cart.' was lost"),
        (PNG, result(data_url(PNG)), "as text"),
        ("A cart.", result("A cart.", failed=True), "set on a success"),
        (TimeoutError("too slow"), result("TimeoutError('too slow')", failed=True), None),
        (TimeoutError("too slow"), result("too slow"), "error flag was lost"),
        (TimeoutError("too slow"), result("It failed.", failed=True), "'too slow' was lost"),
        (PIL_IMAGE, result("", encoded(PIL_IMAGE, "WEBP", lossless=True)), None),
        (PIL_IMAGE, result("", picture(1)), "altered"),
        (PIL_IMAGE, result(data_url(encoded(PIL_IMAGE, "PNG", compress_level=0))), "as text"),
        (PIL_IMAGE, result("A cart."), "was lost"),
        (ROWS, result(json.dumps(ROWS)), None),
        (TWO_COPIES, result(json.dumps(ROWS)), None),
        (TWO_COPIES, result('{"city": "Tromsø"}'), "was lost"),
        (None, result("None"), "nothing to check.*\n.*state the values"),
        (object(), result("A thing."), "nothing to check: it returned a value of type object"),
    ],
    ids=lambda value: value if isinstance(value, str) else type(value).__name__,
)
def test_one_call(wiretest, value, sent, loss):
    run_once(wiretest, value, sent)
    check(wiretest, loss)
    check(wiretest, loss, tool="screenshot")


def test_a_tool_that_never_ran(wiretest):
    wiretest.spy(len)
    check(wiretest, "len: nothing to check.*\n.*the function that `spy` returns")


def test_the_return_is_noted_before_the_framework_changes_it(wiretest):
    tool = wiretest.spy(lambda page: ["A cart.", PNG], name="screenshot")

    def answer(calls):
        (blocks := tool(**calls[0].input)).pop()
        return [result(*blocks)]

    wiretest.script(CART, "Done.")
    converse(answer)
    check(wiretest, "image .* was lost")


def camera(session):
    """Each run gives another text and image, whatever its arguments."""
    numbers = iter(range(9))

    def screenshot(context, page="home", zoom=1):
        number = next(numbers)
        return f"Shot {number}.", picture(number)

    return session.spy(screenshot)


@pytest.mark.parametrize("swapped", [False, True])
@pytest.mark.parametrize(
    ("calls", "order"),
    [([CART, DESK], 1), ([CART, DESK], -1), ([CART, CART], 1), ([Call("screenshot"), DESK], -1)],
    ids=["in order", "backwards", "equal arguments", "defaults"],
)
def test_parallel_calls(wiretest, calls, order, swapped):
    tool = camera(wiretest)

    def answer(calls):
        results = [result(*tool(object(), **call.input)) for call in calls[::order]][::order]
        return results[::-1] if swapped else results

    wiretest.script(calls, "Done.")
    converse(answer)
    check(wiretest, "sits in the result of another call" if swapped else None)


@pytest.mark.parametrize("swapped", [False, True])
@pytest.mark.parametrize(
    ("convert", "order"),
    [(json.dumps, 1), (json.dumps, -1), (lambda arguments: f"https://shop.test/{arguments['page']}", 1)],
    ids=["json text", "json text backwards", "rewritten"],
)
def test_a_swap_shows_though_the_tool_gets_the_arguments_in_another_form(wiretest, convert, order, swapped):
    tool = camera(wiretest)

    def answer(calls):
        results = [result(*tool(convert(call.input))) for call in calls[::order]][::order]
        return results[::-1] if swapped else results

    wiretest.script([CART, DESK], "Done.")
    converse(answer)
    check(wiretest, "sits in the result of another call" if swapped else None)


@pytest.mark.parametrize("repeats", [False, True])
def test_equal_calls_on_threads_may_start_in_any_order_but_each_result_counts_once(wiretest, repeats):
    tool = camera(wiretest)

    def answer(calls):
        with ThreadPoolExecutor() as pool:
            second = result(*pool.submit(tool, None, **calls[1].input).result())
        first = result(*tool(None, **calls[0].input))
        return [first, first if repeats else second]

    wiretest.script([CART, CART], "Done.")
    converse(answer)
    check(wiretest, "'Shot 0.' was lost" if repeats else None)


def test_an_injected_call_id_decides(wiretest):
    tool = camera(wiretest)
    wiretest.script([CART, CART], "Done.")
    converse(lambda calls: [result(*tool(SimpleNamespace(tool_call_id=c.id), **c.input)) for c in calls[::-1]][::-1])
    check(wiretest)


@pytest.mark.parametrize("stale", [False, True])
def test_rounds_with_a_retry(wiretest, stale):
    tool, sent = camera(wiretest), []

    def answer(calls):
        tool(None, **calls[0].input)
        sent.append(result(*tool(None, **calls[0].input)))
        return [sent[0 if stale else -1]]

    wiretest.script(CART, CART, "Done.")
    converse(answer)
    check(wiretest, "request 3.*was lost" if stale else None)
    check(wiretest, request=1)


class Request(BaseModel):
    page: str


@pytest.mark.parametrize("name", ["take.shot", "mcp__shop__take_shot", "photograph"])
def test_other_names_and_arguments_in_one_object(wiretest, name):
    tool = wiretest.spy(lambda request: f"The {request.page}.", name="take.shot")
    name = name.replace(".", "_")
    wiretest.script([Call(name, CART.arguments), Call(name, DESK.arguments)], "Done.")
    converse(lambda calls: [result(tool(Request(**call.input))) for call in calls[::-1]][::-1], [name])
    check(wiretest)


@pytest.mark.parametrize("name", ["mcp__shop__take_shot", "Take-Shot", "take_shot_mcp_shop"])
def test_a_hosts_form_of_the_name_pairs_a_run_whose_arguments_were_rewritten(wiretest, name):
    tool = wiretest.spy(lambda url: "A cart.", name="take.shot")
    wiretest.script(Call(name, CART.arguments), "Done.")
    converse(lambda calls: [result(tool("https://shop.test/cart"))], [name])
    check(wiretest)


def test_a_run_that_no_call_asked_for_fails_unless_another_tool_made_it(wiretest):
    helper = wiretest.spy(lambda word: word.upper(), name="shout")
    tool = wiretest.spy(lambda page: helper(page).lower(), name="screenshot")
    wiretest.script(CART, "Done.")
    converse(lambda calls: [result(tool(**calls[0].input))])
    check(wiretest)
    helper("desk")
    check(wiretest, "shout: .*for none of the model's calls")
    check(wiretest, tool="screenshot")


@pytest.mark.parametrize(
    ("sent", "loss"),
    [
        (result("A cart.", PNG), None),
        (result("Loading. Loaded. A cart.", PNG), None),
        (result("Loading. A cart.", PNG), "'Loaded.' was lost"),
        (result("A cart."), "image .* was lost"),
    ],
)
def test_an_async_generator(wiretest, sent, loss):
    @wiretest.spy
    async def screenshot(page):
        for item in ("Loading.", "Loaded.", PNG, "A cart."):
            yield item

    async def answer(calls):
        assert len([item async for item in screenshot(**calls[0].input)]) == 4
        return [sent]

    wiretest.script(CART, "Done.")
    converse(lambda calls: asyncio.run(answer(calls)))
    check(wiretest, loss)


@pytest.mark.parametrize(
    ("items", "failed", "loss"),
    [
        (["Loading.", {"ok": False, "text": "No."}], True, None),
        (["Loading.", "No."], True, "set on a success"),
        ([object()], False, "it returned a value of type object"),
    ],
)
def test_each_item_of_a_generator_counts_as_a_return_does(wiretest, items, failed, loss):
    tool = wiretest.spy(lambda page: (item for item in items), name="screenshot")
    wiretest.script(CART, "Done.")
    converse(lambda calls: [*tool(**calls[0].input)] and [result("No.", failed=failed)])
    check(wiretest, loss)


def test_a_result_that_is_never_sent(wiretest):
    tool = camera(wiretest)
    wiretest.script(CART)
    with pytest.raises(ZeroDivisionError):
        converse(lambda calls: len(tool(None, **calls[0].input)) / 0)
    check(wiretest, "no request answers the call")


def test_a_decorator_with_a_name(wiretest):
    @wiretest.spy(name="screenshot")
    def capture(page):
        return "A cart."

    wiretest.script(CART, "Done.")
    converse(lambda calls: [result(capture(page="cart")[:2])])
    check(wiretest, "the text 'A cart.' was lost", tool="screenshot")
