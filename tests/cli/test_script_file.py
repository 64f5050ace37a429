import json
import re
from contextlib import suppress

import pytest
from hypothesis import given

from tests.support.bodies import any_json
from tests.support.pictures import PNG
from wiretest import Call, Cut, ProviderError, Reply, Session, WiretestError
from wiretest.cli import main
from wiretest.cli.script_file import ScriptFile, read_script_file


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("scripts") / "script.json"
    path.with_name("shot.png").write_bytes(PNG)

    def read(text, encoding="utf-8"):
        path.write_bytes(text.encode(encoding))
        return read_script_file(path)

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_every_kind_of_step_and_check(read, encoding):
    steps = [{"name": "a", "arguments": {"b": 1}}, [{"name": "c"}, {"name": "d", "arguments": None}], {"status": 429}]
    reply = {"reply": ["So.", {"name": "e"}], "stop": "refusal", "input_tokens": 5, "delay": 1}
    document = {
        "steps": [*steps, "Voilà."],
        "side": "A title",
        "quirks": "mistral",
        "conversations": [{"when": "pears", "steps": [{"cut": reply, "by": "end"}]}],
        "expect": [{"tool": "a", "image": "shot.png", "text": "x", "error": False}],
    }
    assert read(json.dumps(document, indent=1, ensure_ascii=False).replace("\n", "\r\n"), encoding) == ScriptFile(
        [
            {
                "steps": [Call("a", {"b": 1}), [Call("c"), Call("d")], ProviderError(429), "Voilà."],
                "side": "A title",
                "quirks": ["mistral"],
            },
            {"when": "pears", "steps": [Cut(Reply("So.", Call("e"), stop="refusal", input_tokens=5, delay=1), "end")]},
        ],
        [{"tool": "a", "image": [PNG], "text": ["x"], "error": False}],
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "line 1, column 1: not valid JSON"),
        ('[\n"a" "b"]', "line 2, column 5: not valid JSON"),
        pytest.param("[" * 100_000, "nested too deeply", id="deep"),
        ("[]", "the script is empty"),
        ('"Hello."', "a script is a list of steps"),
        ('{"exchanges": []}', "give it as --cassette"),
        ('{"step": []}', "step is not known; the keys here are steps, when, quirks, conversations, side, expect"),
        ('{"steps": ["a"], "quirks": ["no-indx"]}', "did you mean 'no-index'?"),
        ('[{"cut": {"status": 429}}]', "steps[0]: a Cut needs a call or some text"),
        ('[{"cut": "a", "by": "knife"}]', "steps[0].by: Input should be 'connection'"),
        ('[{"reply": "a", "delay": -1}]', "steps[0].delay: Input should be greater than or equal to 0"),
        ('[{"reply": [1]}]', "steps[0].reply[0] must be an object"),
        ('{"conversations": [{"side": "a"}]}', "conversations[0].side is not known"),
        ('["a", 3]', "steps[1] must be a text reply"),
        ('[{"text": "Done."}]', 'steps[0] must be a text reply such as "Done.", a call such as {"name"'),
        ("[[]]", "steps[0] must be a text reply"),
        ('[["a"]]', "steps[0][0] must be an object"),
        ('[{"arguments": {}}]', "steps[0].name: Field required"),
        ('[{"name": ""}]', "steps[0].name: String should have at least 1 character"),
        ('[{"nmae": "a", "arguments": {}}]', "steps[0].nmae is not known; the keys here are name, arguments"),
        ('[{"name": "a", "arguments": 1}]', "valid dictionary or Input should be a valid string"),
        ('[{"status": "429"}]', "steps[0].status: Input should be a valid integer"),
        ('[{"name": "a", "args": {}}]', "steps[0].args is not known"),
        ('[{"status": 200}]', "steps[0].status: Input should be greater than or equal to 400"),
        ('{"expect": [{"tool": "a", "error": "yes"}]}', "expect[0].error: Input should be a valid boolean"),
        ('{"expect": [{"tool": "a", "text": []}]}', "should have at least 1 item"),
        ('{"expect": [{"tool": "a", "text": "x", "text": "y"}]}', "`text` twice"),
        ('{"expect": [{"tool": "a", "image": "gone.png"}]}', "cannot read the image"),
    ],
)
def test_a_mistake_is_named_with_its_place(read, text, message):
    with pytest.raises(WiretestError, match=r"script\.json: ") as raised:
        read(text)
    assert message in str(raised.value)


@given(
    value=any_json(
        "steps expect name arguments status tool text error reply cut by delay when side quirks conversations end"
    )
)
def test_any_json_is_a_playable_script_or_a_clear_error(read, value):
    with suppress(WiretestError):
        script = read(json.dumps(value))
        for arguments in script.scripts:
            Session().script(*arguments.pop("steps"), **arguments)
        assert script.scripts or script.expect


def test_the_help_of_run_shows_steps_that_can_be_read(read, capsys):
    main(["run", "--help"])
    shown = " ".join(capsys.readouterr().out.split())
    steps = re.findall(r'such as ("\w+\."|{.*?}+)[,.] ', shown)
    assert read(f"[{', '.join(steps)}]").scripts[0]["steps"] == ["Done.", Call("screenshot", {}), ProviderError(429)]
