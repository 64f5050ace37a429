"""Has vcrpy record this example's cassette again, from a loopback stand-in that plays the model.

Run it from the top of the checkout: python -m examples.vcrpy_suite.record
"""

import os
import subprocess
import sys
from pathlib import Path

from tests.support.server import stand_in
from wiretest import Call

Path(__file__).with_name("screenshot.yaml").unlink(missing_ok=True)
with stand_in(Call("screenshot", {}), text="It shows a red square.") as server:
    env = {"PATH": os.environ["PATH"], "OPENAI_BASE_URL": f"{server.url}/v1"}
    sys.exit(subprocess.call([sys.executable, "-m", "pytest", "examples/vcrpy_suite"], env=env))
