"""The HTML pages, in headless Chromium. scripts/check-review gets one if there is none."""

import base64
import json

import pytest

from tests.cli import runs
from tests.review.browser import FOCUSED, OPEN_ALL, width_of
from tests.review.repository import LOSS
from tests.review.samples import snapshot
from tests.support import layouts
from tests.support.pictures import picture

WIDE = picture(size=(48, 30))


@pytest.fixture
def lost(repo):
    for fault in (None, "drop-image"):
        repo.snapshot(image=WIDE, fault=fault)
        repo.cassette(image=WIDE, fault=fault)
        if not fault:
            repo.commit()
    # As pruning does, which leaves the image in git alone.
    for file in (repo.path / "cassettes/_media").iterdir():
        file.unlink()
    return repo


def test_a_loss_leads_with_its_image_before_and_after(lost, visit):
    page = visit("diff")
    assert page.locator("summary .title").first.inner_text() == LOSS
    before, after = page.locator("#worse .sides > div").all()
    assert width_of(before.locator("img")) == 48
    assert "image lost" in after.inner_text()
    assert before.bounding_box()["y"] == after.bounding_box()["y"]


def test_an_image_is_embedded_once_and_shown_everywhere(lost, visit):
    page = visit("diff")
    assert (lost.path.parent / "page.html").read_text("utf-8").count(base64.b64encode(WIDE).decode()) == 1
    for link in page.locator("#worse .places a").all():
        link.click()
    page.wait_for_selector("#files img:not([src])", state="detached")
    assert [width_of(image) for image in page.locator("#files img").all()] == [48, 48]


def test_an_image_that_was_never_stored_shows_its_label(repo, visit):
    repo.snapshot(image=WIDE)
    repo.commit()
    repo.snapshot(image=WIDE, fault="drop-image")
    assert "image/png, 48\u00a0\u00d7\u00a030" in visit("diff").locator("#worse figure").first.inner_text()


def test_the_keyboard_reaches_everything(lost, visit):
    page = visit("diff")
    press = page.keyboard.press
    press("j")
    assert page.evaluate(FOCUSED).startswith(LOSS)
    press("Tab")
    press("Enter")
    assert width_of(page.locator("dialog[open] img")) == 48
    for key in ("Escape", "j", "j", "k", "Enter"):
        press(key)
    assert "shot.anthropic.json" in page.locator("#files details[open] > summary").inner_text()
    press("/")
    page.keyboard.type("cassettes/shot json")
    assert page.locator("#files .item:visible").count() == 1


def test_light_and_dark_follow_the_system_and_can_be_switched(lost, visit):
    colours = "(({color, backgroundColor}) => [color, backgroundColor])(getComputedStyle(document.body))"
    light, page = visit("diff", color_scheme="light").evaluate(colours), visit("diff", color_scheme="dark")
    assert set(page.evaluate(colours)).isdisjoint(light)
    page.keyboard.press("t")
    assert page.evaluate(colours) == light


def test_a_narrow_screen_needs_no_sideways_scrolling(lost, visit):
    page = visit("diff", viewport={"width": 360, "height": 700})
    page.evaluate(OPEN_ALL)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    before, after = page.locator("#worse .sides > div").all()
    assert before.bounding_box()["y"] < after.bounding_box()["y"]


def test_a_finding_sits_at_its_place_in_the_json(repo, visit):
    repo.cassette(wire="gemini", image=WIDE)
    repo.commit()
    path = repo.cassette(wire="gemini", image=WIDE, fault="image-as-text")
    for page in (visit("show", path), visit("diff")):
        finding = page.locator(".listing .finding")
        assert "image-as-text" in finding.text_content()
        assert "base64,<image/png 48x30" in finding.evaluate("note => note.previousElementSibling.textContent")
        assert width_of(page.locator("figure.bad img").first) == 48


def test_recorded_markup_is_shown_and_never_run(repo, visit):
    markup = "</div></script><script>window.ran = 1</script><img src=x onerror='window.ran = 1'>"
    svg = b'<svg xmlns="http://www.w3.org/2000/svg" onload="top.ran = 1"><script>top.ran = 1</script></svg>'
    blocks = [{"type": "text", "text": markup, markup: 1}, {"type": "image", "source": {"type": "url", "url": markup}}]
    for declared in ("image/svg+xml", "image/png", "text/html"):
        source = {"type": "base64", "media_type": declared, "data": base64.b64encode(svg).decode()}
        blocks.append({"type": "image", "source": source})
    repo.write("a.yaml", runs.GOOD)
    repo.write("b.yaml", layouts.vcrpy(runs.run(blocks, model=markup)))
    for page in (visit("show", "b.yaml"), visit("diff", "a.yaml", "b.yaml")):
        page.evaluate(OPEN_ALL)
        assert markup in page.inner_text("main")
        assert page.evaluate("[window.ran, document.scripts.length]") == [None, 1]
        assert page.locator("svg, iframe, object, embed, img:not([alt^='<image/png 16x16'])").count() == 0


def test_the_policy_stops_a_script_that_is_not_the_pages_own(lost, browser):
    page = browser.new_page()
    page.set_content(lost.diff("--format", "html").out.replace("<main>", "<main><script>window.ran = 1</script>"))
    assert page.evaluate("[window.ran, document.querySelector('.tools').hidden]") == [None, False]
    page.close()


def test_five_hundred_tests_stay_easy_to_search(repo, visit):
    for side, verdicts in (("a", ["image intact <image/png 8x8 0123abcd>"]), ("b", [])):
        for number in range(500):
            repo.write(f"{side}/t{number}.anthropic.json", snapshot("screenshot", json.dumps([number]), *verdicts))
    page = visit("diff", "a", "b")
    assert page.locator("#worse summary").first.inner_text().split("\n") == [LOSS, "500 snapshots"]
    page.fill("#filter", "t417.")
    assert page.locator("#files .item:visible").count() == 1
    page.click("#worse .places a")
    assert page.input_value("#filter") == ""
    assert page.evaluate(FOCUSED).startswith("t0.anthropic.json")
