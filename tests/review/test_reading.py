"""Finding one's way in the HTML pages, in headless Chromium at several widths."""

import json

import pytest

from tests.cli import runs
from tests.review import samples
from tests.review.browser import FOCUSED, OPEN_ALL, width_of
from tests.review.repository import record, save_snapshot
from tests.support import layouts

HEIGHT = 600
IN_SIGHT = """part => {
    const {top, bottom} = part.getBoundingClientRect(), bar = document.querySelector("nav").getBoundingClientRect();
    return top >= Math.max(bar.bottom, 0) - 1 && bottom <= innerHeight + 1;
}"""
SQUEEZED = """() => [...document.querySelectorAll(".title, .aside, figcaption")]
    .filter(part => part.offsetWidth < 120 && part.offsetHeight > 30).map(part => part.textContent)"""


def at_each_width(page, widths=(360, 721, 790, 860, 1280)):
    for width in widths:
        page.set_viewport_size({"width": width, "height": HEIGHT})
        page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
        yield width


def focus_is_in_sight(page):
    return page.locator(":focus").evaluate(IN_SIGHT)


@pytest.fixture
def review(repo, visit):
    samples.every_section(repo)
    page = visit("diff", statuses=[2], viewport={"width": 790, "height": HEIGHT})
    assert page.locator("nav a").count() == 6
    return page


@pytest.mark.parametrize("url", samples.LONG_URLS, ids=["gemini", "bedrock"])
def test_a_long_address_leaves_room_for_the_title(repo, visit, url):
    page = visit("show", samples.long_address(repo, url))
    for width in at_each_width(page):
        assert page.locator(".title").bounding_box()["height"] < 70, width
        assert page.evaluate("document.documentElement.scrollWidth") == width


def test_nothing_is_squeezed_or_covered_by_the_bar(review):
    review.evaluate(OPEN_ALL)
    for width in at_each_width(review):
        assert review.evaluate(SQUEEZED) == [], width
        assert review.evaluate("document.documentElement.scrollWidth") == width
        review.locator("#worse .places a").first.dispatch_event("click")
        assert focus_is_in_sight(review), width
        review.locator("nav a[href='#fixed']").dispatch_event("click")
        assert review.locator("#fixed h2").evaluate(IN_SIGHT), width


def test_the_worst_comes_first_and_each_card_is_whole(repo, review):
    titles = review.locator("#worse .title").all_inner_texts()
    assert [title.partition(": ")[2] for title in titles] == [
        "image moved → lost",
        "image intact → as text",
        "error flag set → not set",
        "name kept → changed",
        "image intact → altered",
    ]
    assert titles == repo.titles()["worse"]
    files = review.locator("#files .title").all_inner_texts()
    assert [name.rpartition("/")[2][0] for name in files] == [*"eddcbafg"]

    review.evaluate(OPEN_ALL)
    review.wait_for_selector("img:not([src])", state="detached")
    _, as_text, flag, *_ = review.locator("#worse > details").all()
    assert [width_of(image) for image in flag.locator("img").all()] == [16, 16]
    assert as_text.locator(".path").first.inner_text().endswith("functionResponse.parts in the snapshot")
    assert as_text.locator(".finding a").inner_text().endswith("response.output in request 2")


def test_a_dropped_text_block_is_marked(repo, visit):
    blocks = [{"type": "text", "text": text} for text in ("Page loaded.", "The cart is empty.")]
    repo.write("a.yaml", layouts.vcrpy(runs.run(blocks)))
    repo.write("b.yaml", layouts.vcrpy(runs.run(blocks[:1])))
    sides = visit("diff", "a.yaml", "b.yaml").locator("#worse .sides")
    assert sides.locator(".went, .badge.worse").all_inner_texts() == ["The cart is empty.", "text partly lost"]


def test_results_and_moved_images_name_their_calls(repo, visit):
    record(repo, "two.json", samples.parallel())
    page = visit("show", "two.json")
    assert [" ".join(text.split()) for text in page.locator(".answers").all_inner_texts()] == [
        'result of shot call_1 no flag on this wire {"page": "help"}',
        'result of shot call_0 no flag on this wire {"page": "cart"}',
    ]
    assert page.locator(".call .id").all_inner_texts() == ["call_0", "call_1"]
    assert page.locator(".origin").all_inner_texts() == [f"likely returned by shot call_{n}" for n in (1, 0)]

    repo.commit()
    record(repo, "one.json", samples.parallel(["cart"]))
    save_snapshot(repo, "one.openai-chat.json", samples.parallel(["cart"]))
    origins = visit("diff").locator(".origin").all_text_contents()
    assert origins == ["returned by shot call_0", "returned by shot <call 1>"]


def test_an_image_from_the_user_names_no_call(repo, visit):
    url, request, reply = runs.run("Loaded.")[2]
    body = json.loads(request)
    body["messages"][0]["content"] = [runs.IMAGE]
    repo.write("a.yaml", layouts.vcrpy([(url, json.dumps(body).encode(), reply)]))
    page = visit("show", "a.yaml")
    assert (page.locator("figure").count(), page.locator(".origin").count()) == (1, 0)


def test_the_filter_finds_wires_and_escape_leaves_it(review):
    review.keyboard.press("j")
    first = review.evaluate(FOCUSED)
    for wire, entries in (("openai-chat", 3), ("bedrock-converse", 2), ("anthropic ready", 2)):
        review.keyboard.press("Escape")
        review.keyboard.type(f"/{wire}")
        assert review.locator(".item:visible").count() == entries, wire
    review.keyboard.press("Escape")
    assert (review.input_value("#filter"), review.evaluate(FOCUSED)) == ("", first)
    review.keyboard.type("/bedrock\n")
    assert "on bedrock-converse" in review.evaluate(FOCUSED)


def test_the_keys_keep_the_reader_in_place(review):
    press, heads = review.keyboard.press, review.locator("#worse > details > summary")
    for width in at_each_width(review, (360, 790, 1280)):
        review.evaluate("history.scrollRestoration = 'manual'")  # The browser would restore it at a time of its own.
        review.reload()
        review.evaluate("scrollTo(0, 0)")
        review.keyboard.type("jjj")
        press("Enter")
        assert focus_is_in_sight(review), width
        image = review.locator("#worse > details").nth(2).locator("img").first
        review.wait_for_function(f"image => image.complete && ({IN_SIGHT})(image)", arg=image.element_handle())

        review.evaluate(OPEN_ALL)
        for key, expected in (("j", 4), ("k", 3)):
            heads.first.focus()
            heads.nth(3).evaluate("head => scrollBy(0, head.getBoundingClientRect().bottom + 20)")
            press(key)
            assert review.evaluate(FOCUSED) == heads.nth(expected).text_content().strip(), (width, key)
            assert focus_is_in_sight(review), (width, key)
        if width > 720:
            before = review.evaluate("scrollY")
            press("/")
            press("Escape")
            assert review.evaluate("scrollY") == before


def test_a_findings_link_lands_on_its_line(repo, visit):
    repo.cassette(wire="gemini")
    repo.commit()
    path = repo.cassette(wire="gemini", fault="image-as-text")
    for page, link in ((visit("show", path), "#findings a"), (visit("diff"), "#worse .finding a")):
        for width in at_each_width(page, (360, 790, 1280)):
            page.locator(link).dispatch_event("click")
            assert page.evaluate(FOCUSED).startswith("error image-as-text")
            assert focus_is_in_sight(page), width
            assert page.locator(":focus").locator("xpath=preceding-sibling::*[1]").evaluate(IN_SIGHT), width
        address = page.url
        page.goto("about:blank")
        page.goto(address)
        assert focus_is_in_sight(page)


def test_full_size_is_not_shrunk(repo, visit):
    record(repo, "a.json", samples.parallel(["cart"], size=(900, 700)))
    page = visit("show", "a.json")
    for width in at_each_width(page, (360, 790)):
        page.click("button.thumb")
        image = page.locator("dialog img")
        assert (width_of(image), image.bounding_box()["width"]) == (900, 900)
        page.keyboard.press("ArrowRight")
        page.locator("#canvas").evaluate("box => box.scrollLeft || new Promise(done => box.onscroll = () => done())")
        page.click("#fit")
        box = image.bounding_box()
        assert box["width"] < width
        assert box["width"] / box["height"] == pytest.approx(9 / 7, abs=0.01)
        page.click("dialog >> text=Close")


def test_the_theme_outlasts_a_reload(repo, visit):
    page = visit("show", repo.cassette(), color_scheme="light")
    colour = "getComputedStyle(document.body).backgroundColor"
    light = page.evaluate(colour)
    page.keyboard.press("t")
    # Chromium shows a `file:` page empty storage in about one load of fifty, and has it back at the next.
    for _ in range(4):
        page.reload()
        if page.evaluate("localStorage.length"):
            break
    dark = page.evaluate(colour)
    assert dark != light
    # Back at the system's own, the page follows the system again.
    page.click("#theme")
    page.emulate_media(color_scheme="dark")
    page.reload()
    assert page.evaluate(colour) == dark


def test_the_page_works_where_storage_is_refused(repo, visit):
    page = visit("show", repo.cassette(), color_scheme="light")
    page.add_init_script("Object.defineProperty(window, 'localStorage', {get() { throw new Error('refused') }})")
    page.reload()
    page.keyboard.press("t")
    assert page.locator("html").get_attribute("data-theme") == "dark"
