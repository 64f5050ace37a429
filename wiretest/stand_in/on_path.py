"""A stand-in on `PATH` for a model behind a command."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Self

from wiretest.capture.seam import Listener
from wiretest.conversation.diagnostic import diagnostic
from wiretest.errors import WiretestError
from wiretest.stand_in.adapter import StandInAdapter, find_program
from wiretest.stand_in.launcher import Launcher
from wiretest.wires.text.calls import STYLES


class StandIn:
    """Answers each run of a program from the session. `Session.cli` explains the arguments."""

    def __init__(
        self,
        listener: Listener,
        program: str | os.PathLike[str],
        style: str | None = None,
        reads: str | Sequence[str] = (),
        writes: str | Sequence[str] = (),
        stdin_wait: float = 1.0,
    ) -> None:
        given = Path(program)
        name = given.stem if given.suffix.lower() in (".exe", ".cmd", ".bat") else given.name
        if name.split() != [name] or name == "..":
            raise WiretestError(f"`cli` takes a program's name or path, with no arguments, not {str(program)!r}")
        if style is not None and style not in STYLES:
            raise WiretestError(f"there is no style {style!r}; use one of {', '.join(STYLES)}")
        if stdin_wait <= 0:
            raise WiretestError(f"`stdin_wait` is a number of seconds above zero, not {stdin_wait}")
        reads, writes = ([flags] if isinstance(flags, str) else flags for flags in (reads, writes))
        self._adapter = StandInAdapter(
            listener, name, find_program(os.fspath(program)), style, reads, writes, stdin_wait
        )
        self._launcher = Launcher(name, self._adapter.serve)
        self.path = self._launcher.path
        """The stand-in itself, for code that is given the program's path."""
        self._had_path = "PATH" in os.environ
        os.environ["PATH"] = os.pathsep.join(filter(None, [str(self.path.parent), os.environ.get("PATH", os.defpath)]))
        self.env = {"PATH": os.environ["PATH"]}
        """What to add to an environment that is not inherited."""

    def close(self) -> None:
        # The test may have changed PATH since, and another stand-in may still be on it.
        folders, own = os.environ.get("PATH", "").split(os.pathsep), str(self.path.parent)
        if own in folders:
            os.environ["PATH"] = os.pathsep.join(folder for folder in folders if folder != own)
            if not self._had_path and os.environ["PATH"] == os.defpath:
                del os.environ["PATH"]
        self._launcher.close()

    def leftovers(self) -> list[str]:
        if self._adapter.calls:
            return []
        return [
            diagnostic(
                f"the stand-in for `{self._adapter.program}` was never called",
                help="start the program by name after `cli(...)`; give `.path` to code that keeps an absolute path, "
                "and `.env` to code that builds its own PATH",
            )
        ]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
