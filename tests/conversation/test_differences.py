from wiretest.conversation.differences import ABSENT, differences


def test_a_removed_item_is_one_difference():
    before = {"messages": [{"n": 1}, {"n": 2}, {"n": 3}], "a b": True}
    after = {"messages": [{"n": 1}, {"n": 3}], "a b": 1}
    assert list(differences(before, after)) == [("messages[1]", {"n": 2}, ABSENT), ('["a b"]', True, 1)]
