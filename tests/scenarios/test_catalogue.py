import inspect
import io
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from wiretest import WiretestError
from wiretest.scenarios import sample_media
from wiretest.scenarios.builtin import SCENARIOS


def test_no_text_or_file_could_pass_for_another():
    outputs = {answer.output for scenario in SCENARIOS for answer in scenario.answers}
    texts = [output.text for output in outputs if output.text]
    files = [file for output in outputs for file in output.files]
    assert len(set(files)) == len(files)
    everything = texts + [turn.prompt for scenario in SCENARIOS for turn in scenario.turns]
    assert [text for text in texts if sum(text in other for other in everything) > 1] == []


@given(st.text(max_size=8), st.sampled_from(["png", "jpeg"]))
def test_images_decode(seed, kind):
    image = Image.open(io.BytesIO(getattr(sample_media, kind)(seed)))
    assert (image.format.lower(), image.size) == (kind, (64, 64))
    assert len(image.convert("RGB").getcolors()) > 4


def test_the_pdf_index_points_at_its_objects():
    data = sample_media.pdf("Invoice 1")
    offsets = re.findall(rb"(\d{10}) 00000 n", data)
    assert [data[int(offset) :][:7] for offset in offsets] == [b"%d 0 obj" % number for number in range(1, 6)]
    assert data[int(data.split()[-2]) :].startswith(b"xref")


def test_tools_are_plain_functions():
    scenario = next(scenario for scenario in SCENARIOS if scenario.name == "text-and-image")
    [tool], [converted] = scenario.tools, scenario.functions(lambda output: output.images[0].media_type)
    assert inspect.isfunction(tool)
    assert (tool.__name__, tool.__doc__) == (tool.name, tool.description)
    assert list(inspect.signature(converted).parameters) == tool.schema["required"]
    assert tool(page="cart") == scenario.call("screenshot", '{"page": "cart"}')
    assert converted("cart") == "image/png"
    with pytest.raises(WiretestError, match="arguments unchanged"):
        tool(page="desk")
