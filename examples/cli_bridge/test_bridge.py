"""wiretest tells the bridges apart. A script plays the model, so no `claude` is needed."""

import pytest
from bridge import BrokenBridge, FixedBridge, ForgetsCalls, ForgetsResults
from camel.agents import ChatAgent

from wiretest import Call, Session

POST = Call("create_post", {"content": "Hello, world."})


@pytest.fixture(autouse=True)
def _no_real_claude(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))


def create_post(content: str) -> dict:
    """Publish a post.

    Args:
        content (str): The text of the post.
    """
    return {"post_id": 7, "length": len(content)}


def like_post(post_id: int) -> dict:
    """Like a post.

    Args:
        post_id (int): The post to like.
    """
    raise LookupError(f"there is no post {post_id}")


def act(bridge):
    agent = ChatAgent("You use a social network.", model=bridge(), tools=[create_post, like_post])
    return agent.step("Greet everyone.")


def test_the_fixed_bridge_passes(wiretest):
    wiretest.script([POST, Call("like_post", {"post_id": 8})], Call("create_post", {"content": "Bye."}), "Posted.")
    wiretest.cli("claude")

    response = act(FixedBridge)

    assert response.msg.content == "Posted."
    wiretest.assert_survived("create_post", text="'post_id': 7", arguments=POST.arguments)
    wiretest.assert_survived("like_post", text="there is no post 8", error=True)
    wiretest.assert_reported([Call(call.tool_name, call.args) for call in response.info["tool_calls"]])


@pytest.mark.parametrize(
    ("bridge", "failure"),
    [
        (BrokenBridge, "create_post .*: the script calls a tool that was never offered"),
        (ForgetsCalls, "create_post .*: the model's call is missing from the next prompt"),
        (ForgetsResults, "create_post .*: the call has no result"),
    ],
)
def test_a_broken_bridge_fails(bridge, failure):
    with pytest.raises(AssertionError, match=failure), Session() as session:  # noqa: PT012
        session.script(POST, "Posted.")
        session.cli("claude")
        response = act(bridge)

    assert response.msg.content, "the agent itself noticed nothing"
