"""Runs a case through the public API, as a recording."""

import json

import wiretest
from tests.rules.reported.cases import Post


def load(posts, file):
    interactions = [
        {
            "request": {
                "method": "POST",
                "uri": post.url,
                "body": post.body if isinstance(post.body, str) else json.dumps(post.body),
                "headers": {name: [value] for name, value in (post.headers or {}).items()},
            },
            "response": {
                "status": {"code": 200},
                "headers": {},
                "body": {"string": post.reply if isinstance(post.reply, str) else json.dumps(post.reply or {})},
            },
        }
        for post in ([posts] if isinstance(posts, Post) else posts)
    ]
    file.write_text(json.dumps({"version": 1, "interactions": interactions}))
    return wiretest.load(file)


def survives(traffic, values):
    try:
        traffic.assert_survived(**values)
    except AssertionError:
        return False
    return True


def outcome(case, folder):
    """`false alarm`, `missed`, or how the fault was caught: `error`, `warning` or `loss`."""
    bad, good = load(case.bad, folder / "bad.json"), load(case.good, folder / "good.json")
    if any(finding.severity == "error" for finding in good.findings):
        return "false alarm"
    if isinstance(case.expect, dict):
        if not survives(good, case.expect):
            return "false alarm"
        if not survives(bad, case.expect):
            return "loss"
    in_both = {(finding.rule, finding.severity) for finding in good.findings}
    return min((one.severity for one in bad.findings if (one.rule, one.severity) not in in_both), default="missed")
