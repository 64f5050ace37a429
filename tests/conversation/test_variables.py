import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wiretest.conversation.spans import spliced
from wiretest.conversation.variables import masker, replacer, snapshot_masker

MASK = masker({"/root": "<home>", "/root/shop": "<root>", "a1b2": "<run>"})


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("cd /root; ls /root/shop/x /root/shopping.", "cd <home>; ls <root>/x <home>/shopping."),
        ("<cwd>/root/shop</cwd> file:///root/x, or /root.", "<cwd><root></cwd> file://<home>/x, or <home>."),
        (r'{"out": "one\n/root/x \/root\/shop"}', r'{"out": "one\n<home>/x <root>"}'),
        ("job_a1b2-x", "job_<run>-x"),
    ],
)
def test_a_value_is_found_where_it_stands_by_itself(text, masked):
    assert MASK(text) == masked


@pytest.mark.parametrize(
    "text",
    ["/rootfs /var/root ./root ~/root /root.txt /root-ca", "</root> https://root/x", "xa1b2 a1b2c", "/a1b2/" * 50],
)
def test_and_nowhere_else(text):
    assert MASK(text) == text


FOLDERS = st.text(st.characters(exclude_categories=["C"]), max_size=9).map(lambda name: f"/in/{name}x")


@given(FOLDERS, FOLDERS, st.booleans())
def test_json_stays_json_whatever_the_new_value_holds(old, new, is_ascii):
    text = json.dumps({"path": f"{old}/a.png"}, ensure_ascii=is_ascii)
    assert json.loads(spliced(text, replacer({old: new})(text))) == {"path": f"{new}/a.png"}


def test_a_snapshot_keeps_the_folders_that_tests_name_outright():
    mask = snapshot_masker({"root": "/app", "home": "/root", "tempdir": "/tmp"})
    assert mask("/app/a /root/b /tmp/c /tmp/tmpab12cd34/d") == "<root>/a /root/b /tmp/c <temporary>/d"
