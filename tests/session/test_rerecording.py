"""A new recording is held to the old one where the client is to blame, and not where the model went another way."""

import pytest

from tests.support.pictures import PNG
from tests.support.sdks import Outcome, anthropic
from tests.support.server import stand_in
from wiretest import Call, Session

CHECKOUT, CART, FIX = Call("shot", {"page": "checkout"}), Call("shot", {"page": "cart"}), Call("fix")
FAILED = Outcome("timed out", PNG, failed=True)


def record(path, calls, outcome=FAILED, fault=None, **options):
    with stand_in(*calls) as server, Session(path, "rerecord", **options):
        anthropic.run({"shot": outcome, "fix": Outcome("fixed")}, url=server.url, fault=fault)
    return path.read_bytes()


@pytest.mark.parametrize(
    ("calls", "outcome", "fault"),
    [
        ([CHECKOUT], FAILED, "drop-flag"),
        ([CHECKOUT], Outcome("[image left out]", failed=True), None),
        ([CART], FAILED, "drop-image"),
        ([FIX, CHECKOUT], Outcome("[image left out]", failed=True), None),
    ],
)
def test_a_loss_is_stopped(tmp_path, calls, outcome, fault):
    before = record(path := tmp_path / "c.json", [CHECKOUT])
    with pytest.raises(AssertionError, match="a loss against"):
        record(path, calls, outcome, fault)
    assert path.read_bytes() == before
    assert record(path, calls, outcome, fault, accept_loss=True) != before


@pytest.mark.parametrize(
    ("calls", "outcome"),
    [
        ([], FAILED),
        ([FIX], FAILED),
        ([CART], Outcome("The cart is empty.")),
        ([CHECKOUT, CART], FAILED),
        ([FIX, CHECKOUT], Outcome("It loads now.")),
    ],
)
def test_another_answer_of_the_model_is_no_loss(tmp_path, calls, outcome):
    before = record(path := tmp_path / "c.json", [CHECKOUT])
    assert record(path, calls, outcome) != before


def test_a_cassette_without_its_media_can_be_recorded_again(tmp_path):
    record(path := tmp_path / "c.json", [CHECKOUT])
    [image] = (tmp_path / "_media").iterdir()
    image.unlink()
    record(path, [CHECKOUT])
    assert image.exists()
