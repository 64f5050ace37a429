import re
import subprocess
import sys
import unicodedata
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wiretest.cassettes.paths import cassette_path, portable_name

FOLDER = Path("cassettes")
AWKWARD = [
    *["a/b", "a:b", "a_b", "a\\b", "a b", "a.b", "a::b", "A_b", "a_B", "a.", "a", "a ", ".", "..", "../../x", ""],
    *["con", "CON", "_con", "nul.txt", "com1", "caf\u00e9", "cafe\u0301", "\ud800", "\0", "_"],
    *["x" * 300, "x" * 300 + "y", "\u6f22" * 200],
]


def assert_portable(name):
    assert re.fullmatch(r'[^<>:"/\\|?*\x00-\x20\x7f-\U0010ffff]{1,110}', name)
    assert not name.endswith(".")
    assert not name.startswith((".", "~"))
    assert name.partition(".")[0].lower() not in ("con", "nul", "prn", "aux", "com1")


def test_a_plain_id_stays_plain():
    path = cassette_path(FOLDER, "tests/test_agent.py::test_shot[anthropic-gpt-4.1]")
    assert path == FOLDER / "tests/test_agent/test_shot[anthropic-gpt-4.1].json"


def test_a_class_stays_readable():
    assert cassette_path(FOLDER, "test_a.py::TestShot::test_it").name.startswith("TestShot.test_it~")


@pytest.mark.parametrize("template", ["t.py::{}", "t.py::test[{}]", "{}/t.py::test", "{}.py::test"])
def test_awkward_ids_get_distinct_portable_files_inside_the_folder(template):
    paths = [cassette_path(FOLDER, template.format(text)) for text in AWKWARD]
    assert len({unicodedata.normalize("NFC", str(path)).casefold() for path in paths}) == len(AWKWARD)
    for path in paths:
        for part in path.relative_to(FOLDER).parts:
            assert_portable(part)


@given(st.lists(st.text(max_size=150) | st.text("aA./:_", max_size=4), unique=True, max_size=8))
def test_any_texts_get_distinct_portable_names(texts):
    names = [portable_name(text) for text in texts]
    assert len({name.casefold() for name in names}) == len(texts)
    for name in names:
        assert_portable(name)


def test_naming_a_file_imports_nothing_heavy():
    code = "import sys, wiretest.cassettes.paths; sys.exit(bool({'pydantic', 'orjson', 'xxhash'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
