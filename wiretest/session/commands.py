"""A stand-in on `PATH` for a model behind a command."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Self

from wiretest.capture.shim import Shim
from wiretest.capture.shim_adapter import ShimAdapter, find_program
from wiretest.checks.diagnostic import diagnostic
from wiretest.conversation.errors import WiretestError
from wiretest.wires.text.calls import STYLES

if TYPE_CHECKING:
    from wiretest.session.session import Session


class StandIn:
    """Answers each run of `program`, a name or the real program's path, from the session.

    `style` is the form in which a script writes calls; the default is the one that the prompt asks for.
    `reads` and `writes` are flags that name files, beyond those that are known. `stdin_wait` is how many
    seconds to wait for input that may never come, as when the prompt is an argument.
    """

    def __init__(
        self,
        session: "Session",
        program: str | os.PathLike[str],
        *,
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
        self._session = session
        reads, writes = ([flags] if isinstance(flags, str) else flags for flags in (reads, writes))
        self._adapter = ShimAdapter(session, name, find_program(os.fspath(program)), style, reads, writes, stdin_wait)
        self._shim = Shim(name, self._adapter.serve)
        self.path = self._shim.path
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
        self._shim.close()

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
