import argparse
import importlib
import os
import platform
from importlib.metadata import version

from benchmarks.provider import Provider
from benchmarks.report import Bench

PARTS = {
    "replay": "replay's overhead against cassetter's, and a suite against vcrpy",
    "long": "one long conversation with each feature, against the client alone",
    "fixture": "each feature through the pytest fixture, against no wiretest and against `Session`",
    "targets": "record and replay against vcrpy and cassetter, in process and through pytest",
    "shapes": "each wire, long loops and changed requests",
    "interfaces": "scripts, assertions, snapshots, the proxy and the CLI stand-in",
    "programs": "check, show, import, diff and run",
}

parser = argparse.ArgumentParser("scripts/benchmark", description="Measures CPU time. It runs on Linux.")
parser.add_argument("--only", action="append", choices=PARTS, help="; ".join(map(": ".join, PARTS.items())))
parser.add_argument("--quick", action="store_true", help="tiny loads, once: proves that the benchmark works")
arguments = parser.parse_args()

print(f"Python {platform.python_version()} on {os.cpu_count()} cores, with a load of {os.getloadavg()[0]:.1f}")
print(", ".join(f"{name} {version(name)}" for name in ("openai", "vcrpy", "cassetter", "pytest")))
bench = Bench(Provider(), arguments.quick)
for part in arguments.only or PARTS:
    importlib.import_module(f"benchmarks.{part}").run(bench)
if arguments.quick:
    print("\nEvery load ran and gave the right responses. The figures of a quick run mean nothing.")
