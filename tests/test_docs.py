"""Each Python block of the docs runs as a test file in an empty folder. Links and quoted messages are checked too."""

import re
from functools import cache

import pytest

from tests.support.project import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCKS = [
    pytest.param(block, id=f"{page.stem}-{number}")
    for page in PAGES
    for number, block in enumerate(re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.M | re.S), 1)
]


@pytest.mark.parametrize("block", BLOCKS)
def test_example_runs(project, block):
    project.pytester.makeini("[pytest]")
    project.pytester.makepyfile(test_example=block)
    result = project.run("--snapshot-update")
    assert result.ret == (pytest.ExitCode.OK if "def test_" in block else pytest.ExitCode.NO_TESTS_COLLECTED)


def without_blocks(page):
    return re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.S)


@cache
def anchors(page):
    headings = re.findall(r"^#+ (.*)", without_blocks(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`\n]*`", "", without_blocks(page))
    broken = []
    for path, anchor in set(re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose)):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{path}#{anchor}")
    assert broken == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def test_quoted_messages_are_in_the_source():
    """An ellipsis in a message stands for a value."""
    source = "".join(path.read_text("utf-8") for path in (ROOT / "wiretest").rglob("*.py"))
    cells = re.findall(r"^\| (`.*?`) \|", (ROOT / "docs/failures.md").read_text("utf-8"), re.M)
    pieces = [piece.strip() for cell in cells for quote in re.findall("`(.*?)`", cell) for piece in quote.split("…")]
    assert pieces
    assert [piece for piece in pieces if piece not in source] == []
