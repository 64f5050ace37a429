import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wiretest import WiretestError
from wiretest.secrets.scrubbing import Scrubber
from wiretest.settings.options import LISTS, Options


def read(name, *lines):
    return getattr(Options().extended({name: lines}), name)


def ways_to_type(one, other):
    return [
        [f"{one} {other}"],
        [f"{one},{other}"],
        [f"{one}, {other}  # why"],
        [f"{one},", "# why", f"{other} ; why"],
        [f'["{one}", "{other}"]'],
        [f"'{one}', '{other}'"],
    ]


@pytest.mark.parametrize(
    ("name", "wanted"),
    [
        ("allow", ("image-as-text", "text-dropped")),
        ("passthrough", ("*.example.com", "[::1]:8080")),
        ("ignore", ("metadata.user_id", "tools[*].description")),
    ],
)
def test_lists_are_read_as_people_type_them(name, wanted):
    assert {read(name, *lines) for lines in ways_to_type(*wanted)} == {wanted}


@pytest.mark.parametrize(
    "lines",
    [
        *ways_to_type("SHOP_LOGIN", "SHOP_PIN"),
        *ways_to_type("name:SHOP_LOGIN", "name: SHOP_PIN"),
        *ways_to_type("value:Zk8mQ2vLp0", "value:Lm27Px4Tq9"),
        ["$SHOP_LOGIN ${SHOP_PIN}"],
        ["Name: SHOP_LOGIN, SHOP_PIN"],
        ["SHOP_LOGIN, value: Lm27Px4Tq9"],
        ["Zk8mQ2vLp0 Lm27Px4Tq9"],
    ],
)
def test_each_secret_is_removed_however_it_is_listed(monkeypatch, lines):
    monkeypatch.setenv("SHOP_LOGIN", "Zk8mQ2vLp0")
    monkeypatch.setenv("SHOP_PIN", "Lm27Px4Tq9")
    assert Scrubber(read("secrets", *lines)).text("why Zk8mQ2vLp0 or Lm27Px4Tq9") == "why REDACTED or REDACTED"


@pytest.mark.parametrize("secret", ["correct horse battery", "p4ss, word # one", "#9x;Lm27Px", "[Zk8mQ2vLp0]"])
@pytest.mark.parametrize("prefix", ["", "value:"])
def test_a_secret_may_hold_any_character(secret, prefix):
    assert Scrubber(read("secrets", prefix + secret)).text(f"a horse, {secret}.") == "a horse, REDACTED."


@pytest.mark.parametrize("pattern", [r"\d{1,2}, \d{4}", "Today is .*", "[a-z]", r"order #\d+", "[\"']"])
def test_a_pattern_is_not_taken_apart(pattern):
    assert read("ignore", pattern) == (pattern,)


@pytest.mark.parametrize(
    ("name", "line", "cause"),
    [
        ("allow", "image-as-txt", "did you mean"),
        ("passthrough", "https://example.com/v1?key=Zk8mQ2vLp0", "no host"),
        ("ignore", r"metadata.user_id, \d+", "line of its own"),
        ("secrets", "env:SHOP_LOGIN", "no prefix `env:`"),
        ("secrets", 7, "list of strings"),
    ],
)
def test_what_cannot_be_obeyed_is_refused_by_name(name, line, cause):
    with pytest.raises(WiretestError, match=f"`{name}`.*{cause}") as error:
        read(name, line)
    assert "Zk8mQ2vLp0" not in str(error.value)


@given(st.sampled_from([*LISTS]), st.lists(st.sampled_from([*" ,#;[]\"'$:.*(", "a", "B_1", "name:", "value:"])))
def test_any_line_gives_entries_or_a_clear_error(name, pieces):
    with contextlib.suppress(WiretestError):
        assert all(isinstance(entry, str) and entry for entry in read(name, "".join(pieces)))
