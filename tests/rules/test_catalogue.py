from pathlib import Path

import pytest

from tests.rules.judging import judge
from wiretest.cli import main
from wiretest.errors import WiretestError
from wiretest.rules import RULES, check_rule_names
from wiretest.rules.examples import PNG


@pytest.mark.parametrize("name", RULES)
def test_the_bad_example_breaks_this_rule_alone(name):
    assert {finding.rule for finding in judge(RULES[name].bad)} == {name}


@pytest.mark.parametrize("name", RULES)
def test_the_good_example_is_clean(name):
    assert judge(RULES[name].good) == []


def test_an_unknown_name_gets_the_closest():
    check_rule_names(RULES)
    with pytest.raises(WiretestError, match="did you mean 'image-as-text'"):
        check_rule_names(["image_as_txt"])


@pytest.mark.parametrize("name", RULES)
def test_each_rule_is_explained_in_full(name, capsys):
    rule = RULES[name]
    assert main(["rules", name]) == 0
    page = " ".join(capsys.readouterr().out.split())
    assert rule.summary.endswith(".")
    for text in (rule.summary, rule.help, rule.bad.url, *(scope.source for scope in rule.scopes)):
        assert text
        assert text in page
    assert PNG not in page


def test_the_list_names_every_rule(capsys):
    assert main(["rules"]) == 0
    listed = [line.split()[0] for line in capsys.readouterr().out.splitlines() if line.startswith("  ")]
    assert listed == list(RULES)


def test_the_command_fails_on_an_unknown_name(capsys):
    assert main(["rules", "imge-as-text"]) == 2
    assert "image-as-text" in capsys.readouterr().err


def test_the_docs_page_is_current(capsys):
    main(["rules", "--markdown"])
    page = Path(__file__).parents[2] / "docs" / "rules.md"
    assert page.read_text(encoding="utf-8") == capsys.readouterr().out, (
        "run `wiretest rules --markdown > docs/rules.md`"
    )
