"""Records this example's cassettes again, from a loopback stand-in that plays the model.

Run it from the top of the checkout: python -m examples.screenshot.record
"""

import os
import subprocess
import sys

from tests.support.server import stand_in
from wiretest import Call

KEYS = ["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GOOGLE_API_KEY", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"]
URLS = ["ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL", "AWS_ENDPOINT_URL"]

with stand_in(Call("screenshot", {"page": "checkout"}), text="It shows a red circle.") as server:
    env = {"PATH": os.environ["PATH"], "OPENAI_BASE_URL": f"{server.url}/v1"}
    env |= dict.fromkeys(KEYS, "dummy") | dict.fromkeys(URLS, server.url)
    command = [sys.executable, "-m", "pytest", "examples/screenshot", "--wiretest=rerecord", "--snapshot-update"]
    sys.exit(subprocess.call(command, env=env))
