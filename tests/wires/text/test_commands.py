"""What the arguments of known programs mean."""

from wiretest.wires.text.commands import Command


def test_the_value_of_a_codex_flag_is_no_prompt():
    command = Command("codex", ["exec", "--thread-source", "app", "resume", "t1"])
    assert (command.prompt_arguments, command.resumes) == ([], "t1")
