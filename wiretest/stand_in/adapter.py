"""Turns a run of the stand-in into a request at the seam, and the outcome into what it prints."""

import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pybase64

from wiretest.capture.seam import Forward, Listener, Refused
from wiretest.conversation import media
from wiretest.conversation.http import Response
from wiretest.stand_in.launcher import FOLDER_PREFIX, Caller, Printed
from wiretest.wires.text.commands import OUTPUT_FILE, STYLE_HEADER, Command, CommandOutput, command_request
from wiretest.wires.text.outputs import has_failed, without_machine_details

_CREDENTIAL = re.compile(r"(?:api[-_]?key|auth[-_]token|^--(?:key|token|password))$", re.IGNORECASE)
_LONGEST_PATH = 1024


def find_program(program: str) -> str | None:
    found = shutil.which(program, path=_without_stand_ins(os.environ.get("PATH", os.defpath)))
    # Callers change folder.
    return found and str(Path(found).absolute())


def _without_stand_ins(path: str) -> str:
    kept = (folder for folder in path.split(os.pathsep) if not Path(folder).parent.name.startswith(FOLDER_PREFIX))
    return os.pathsep.join(kept)


@dataclass
class StandInAdapter:
    listener: Listener
    program: str
    real: str | None
    style: str | None
    reads: Sequence[str]
    writes: Sequence[str]
    stdin_wait: float
    calls: int = 0
    """Runs of the stand-in, apart from those that only ask for its version."""

    def serve(self, caller: Caller) -> Printed:
        command = Command(self.program, caller.argv, self.reads, self.writes)
        self.calls += not command.is_probe
        first_wait = None if command.asks_a_model and command.needs_stdin else self.stdin_wait
        stdin = caller.read_stdin(
            0 if command.is_probe else first_wait, self.stdin_wait if command.has_json_input else None
        )
        try:
            return self._answer(command, caller, stdin)
        except Refused as refusal:
            problem = str(refusal)
        except Exception as error:  # On this thread it would go unseen, and callers swallow a bad exit code.
            self.listener.report(problem := f"the stand-in for `{self.program}` could not answer: {error}")
        return Printed(b"", _bytes(f"wiretest: {problem}\n"), 1)

    def _answer(self, command: Command, caller: Caller, stdin: bytes) -> Printed:
        named = _NamedFiles(command, Path(caller.cwd))
        # As on HTTP, these headers are never stored; they tell the scrubber what is secret.
        secrets = [value for name, value in caller.environment.items() if _CREDENTIAL.search(name)] + named.secrets
        headers = {f"x-{number}-api-key": value for number, value in enumerate(secrets)}
        headers |= {STYLE_HEADER: self.style} if self.style else {}
        outcome = self.listener.answer(command_request(self.program, named.argv, _text(stdin), named.inputs, headers))
        if not isinstance(outcome, Response):
            return self._forward(outcome, caller, stdin, named.outputs)
        time.sleep(sum(pause for pause, _ in outcome.reads))
        output = CommandOutput.of(outcome)
        # Only the caller's arguments say where to write: a cassette cannot name a file.
        for name in output.files.keys() & named.outputs.keys():
            named.outputs[name].write_bytes(_bytes(output.files[name]))
        return Printed(_bytes(output.stdout), _bytes(output.stderr), output.exit_code)

    def _forward(self, forward: Forward | None, caller: Caller, stdin: bytes, outputs: dict[str, Path]) -> Printed:
        try:
            printed = self._run(caller, stdin)
            files = {name: _text(path.read_bytes()) for name, path in outputs.items() if path.is_file()}
        except OSError as error:
            if forward:
                forward.fail(str(error))
            raise
        if forward and printed.exit_code < 0:
            forward.fail(f"it was ended by signal {-printed.exit_code}")
        elif forward:
            output = CommandOutput(_text(printed.stdout), _text(printed.stderr), printed.exit_code, files)
            output = without_machine_details(output)
            response = output.response(500 if has_failed(output) else 200)
            forward.finish(response.status, response.headers, response.body, "complete")
        return printed

    def _run(self, caller: Caller, stdin: bytes) -> Printed:
        if self.real is None:
            raise FileNotFoundError(
                f"there is no `{self.program}` on PATH to record from; install it, "
                "give its path to `cli(...)`, or call `script(...)`"
            )
        # A wrapper that starts the program by name must not reach the stand-in again.
        environment = {k: _without_stand_ins(v) if k == "PATH" else v for k, v in caller.environment.items()}
        pipe = subprocess.PIPE
        with subprocess.Popen(
            [self.real, *caller.argv],
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            cwd=caller.cwd,
            env=environment,
            start_new_session=True,
        ) as process:
            threading.Thread(target=_stop_with_caller, args=[process, caller], daemon=True).start()
            return Printed(*process.communicate(stdin), process.returncode)


def _stop_with_caller(process: "subprocess.Popen[bytes]", caller: Caller) -> None:
    """Kill the real program once the stand-in has gone, as it does on a caller's timeout."""
    caller.wait_until_gone()
    if process.returncode is None:
        with suppress(OSError):
            if sys.platform == "win32":
                process.kill()
            else:
                os.killpg(process.pid, signal.SIGKILL)


class _NamedFiles:
    """Replaces each path in the arguments with a name that is the same in every run, and holds its file."""

    def __init__(self, command: Command, cwd: Path) -> None:
        self.argv = list(command.argv)
        self.inputs: dict[str, Any] = {}
        self.outputs: dict[str, Path] = {}
        self.secrets: list[str] = []
        for position, flag, value in command.arguments:
            lead = self.argv[position].removesuffix(value)
            before = lead.rstrip("=") or "".join(command.argv[position - 1 : position])
            if flag in command.reads:
                paths = value.split(",") if flag in ("--image", "-i") else [value]
                value = ",".join(self._read(cwd / path) or path for path in paths)
            elif flag in command.writes:
                self.outputs[name := f"{OUTPUT_FILE}{len(self.outputs) + 1}>"] = cwd / value
                value = name
            elif flag in command.folders or _is_temporary(value):
                value = "<path>"
            elif before.startswith("--") and _CREDENTIAL.search(before):
                self.secrets.append(value)
                value = "REDACTED"
            self.argv[position] = lead + value

    def _read(self, path: Path) -> str | None:
        if not os.path.isfile(path):  # noqa: PTH113 - a prompt here must not raise.
            return None
        data, name = path.read_bytes(), f"<file {len(self.inputs) + 1}>"
        self.inputs[name] = {"base64": pybase64.b64encode_as_string(data)} if media.sniff(data) else _text(data)
        return name


def _is_temporary(value: str) -> bool:
    """Whether the value is a path in the temporary folder, and not a prompt that opens with one."""
    folder = Path(tempfile.gettempdir())
    if len(value) > _LONGEST_PATH or not {folder, folder.resolve(), Path("/tmp")} & {Path(value), *Path(value).parents}:
        return False
    return len(value.split()) == 1 or os.path.exists(value)  # noqa: PTH110 - a prompt here must not raise.


def _text(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


def _bytes(text: str) -> bytes:
    try:
        return text.encode(errors="surrogateescape")
    except UnicodeEncodeError:  # A script can hold half an emoji, which stands for no byte.
        return text.encode(errors="backslashreplace")
