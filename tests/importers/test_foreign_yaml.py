import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from wiretest.errors import LimitError, WiretestError
from wiretest.importers.yaml_data import parse

AMBIGUOUS = ["2024-01-01", "1:30", "1e3", "089", "0o7", "0x1F", "1_000", "yes", "No", "on", "=", "<<", "1.0e5", ".5"]
TEXT = st.text() | st.sampled_from([*AMBIGUOUS, "null", "1", "1.5", "true", ""])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | TEXT | st.binary(),
    lambda inner: st.lists(inner) | st.dictionaries(TEXT.filter(lambda key: key != "<<"), inner),
    max_leaves=12,
)


@given(VALUES, st.booleans())
def test_whatever_pyyaml_writes_comes_back(value, flow):
    assert repr(parse(yaml.safe_dump(value, default_flow_style=flow, sort_keys=False))) == repr(value)


@pytest.mark.parametrize("text", AMBIGUOUS)
def test_what_either_yaml_version_leaves_unquoted_stays_text(text):
    assert parse(f"key: {text}") == {"key": text}


def test_keys_are_text_as_in_json():
    assert parse("{1: a, true: b, null: c}") == {"1": "a", "true": "b", "null": "c"}


def test_half_a_surrogate_pair_is_kept():
    assert parse(r'text: "cut \uD83D"') == {"text": "cut \ud83d"}


def test_a_tag_constructs_nothing(tmp_path):
    folder = tmp_path / "made"
    text = f"a: !!python/object/apply:os.mkdir ['{folder}']\nb: !!python/name:os.getcwd ''\nc: !ruby/object:A {{d: 1}}"
    assert parse(text) == {"a": [str(folder)], "b": "", "c": {"d": 1}}
    assert not folder.exists()


def test_aliases_and_merges_are_followed():
    assert parse("a: &x {k: 1, m: 2}\nb: *x\nc: {<<: *x, m: 3}") == {
        "a": {"k": 1, "m": 2},
        "b": {"k": 1, "m": 2},
        "c": {"k": 1, "m": 3},
    }


def test_alias_expansion_is_bounded():
    levels = (f"a{level + 1}: &a{level + 1} [{', '.join([f'*a{level}'] * 9)}]" for level in range(12))
    with pytest.raises(LimitError, match="aliases expand"):
        parse("\n".join(["a0: &a0 []", *levels]))


def test_an_alias_cannot_hold_itself():
    with pytest.raises(WiretestError, match="alias at line 1"):
        parse("a: &x [*x]")


@pytest.mark.parametrize("opening", ["[", "{a: ", "- "])
def test_nesting_is_bounded(opening):
    with pytest.raises(WiretestError, match="nest"):
        parse(opening * 200_000)
