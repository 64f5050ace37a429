import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wiretest.errors import WiretestError
from wiretest.scenarios.known_losses import entries_for, known_loss, read_known_losses

YAML = "# Known.\n- loss: [image lost]\n  wire: anthropic\n  reason: Größe\n"
JSON = '[\n\t{"loss": "image lost", "wire": "anthropic",\n\t"reason": "Größe"}\n]\n'


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("known") / "known.yaml"

    def read(content):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_known_losses(path)

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("text", [YAML, JSON], ids=["yaml", "json"])
def test_a_file_reads_as_the_marker_does(read, text, newline, encoding):
    expected = known_loss("image lost", wire="anthropic", reason="Größe")
    assert read(text.replace("\n", newline).encode(encoding)) == [expected]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("- loss: image lots", "entry 1: there is no loss 'image lots'; did you mean 'image lost'"),
        ("- {loss: image lost, scenarios: pdf}", "did you mean 'scenario'"),
        ("- {loss: image lost, scenario: pfd}", "did you mean 'pdf'"),
        ("- {loss: image lost, scenario: []}", "a name or a list of names"),
        ("- {loss: image lost, stream: 'no'}", "true or false"),
        ("- image lost", "give it a `loss`"),
        ("loss: image lost", "must hold a list"),
        ("[{", "neither YAML nor JSON"),
    ],
)
def test_a_mistake_is_named(read, text, said):
    with pytest.raises(WiretestError, match=said):
        read(text)


VALUES = st.recursive(st.none() | st.integers() | st.sampled_from(["image lost", "*", "[", ""]), st.lists, max_leaves=3)
ENTRIES = st.lists(st.dictionaries(st.sampled_from(["loss", "wire", "scenario", "stream", "kind"]), VALUES), max_size=2)


@given(ENTRIES.map(json.dumps) | st.binary() | st.text("-:[]{}!&*<\n 0a"))
def test_any_file_is_read_or_refused(read, content):
    with suppress(WiretestError):
        assert all(known.losses for known in read(content))


def test_a_loss_of_one_form_is_suggested_for_that_form(read):
    lost = [{"loss": "image lost", "known": None}]
    runs = [("image-only", True, lost), ("image-only", False, []), ("pdf", True, lost), ("pdf", False, lost)]
    cells = [{"wire": "gemini", "scenario": name, "stream": stream, "losses": one} for name, stream, one in runs]
    assert read(entries_for(cells)) == [
        known_loss("image lost", wire="gemini", scenario="image-only", stream=True),
        known_loss("image lost", wire="gemini", scenario="pdf"),
    ]
