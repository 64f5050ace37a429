import pytest

from tests.rules.judging import judge
from wiretest.checks.rules import RULES, check_rule_names
from wiretest.conversation.errors import WiretestError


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
