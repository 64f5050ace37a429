"""`Session`: what users open, script and ask."""

import os
import re
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Any, Literal, Self, TypeVar, overload
from uuid import UUID

from wiretest.capture.ownership import current_task
from wiretest.cassettes.files import real_files
from wiretest.errors import WiretestError
from wiretest.session.core import SessionCore
from wiretest.session.script.steps import ScriptStep
from wiretest.session.traffic import Traffic
from wiretest.settings.options import Mode, Options
from wiretest.settings.project import options_around

if TYPE_CHECKING:
    from wiretest.proxy.server import Server
    from wiretest.stand_in.on_path import StandIn

Function = TypeVar("Function", bound=Callable[..., Any])


class Session(Traffic):
    """Captures the process's model traffic while it is open.

    Leaving it raises `AssertionError` if anything went wrong. The options add to the project's `wiretest_*` settings.
    """

    def __init__(
        self,
        cassette: str | os.PathLike[str] | None = None,
        mode: Mode = "replay",
        *,
        allow: str | Sequence[str] | None = None,
        ignore: str | re.Pattern[str] | Sequence[str | re.Pattern[str]] | None = None,
        passthrough: str | Sequence[str] | None = None,
        hosts: str | Sequence[str] | None = None,
        secrets: str | Sequence[str] | None = None,
        headers: str | Sequence[str] | None = None,
        variables: Mapping[str, str | int | os.PathLike[str] | UUID] | None = None,
        drift: Literal["fail", "report", "accept"] | None = None,
        accept_loss: bool | None = None,
        error_marker: str | None = None,
        max_age: int | None = None,
        socket_wait: float | None = None,
        record_errors: bool | None = None,
        media_folder: str | os.PathLike[str] | None = None,
    ) -> None:
        given = {name: value for name, value in locals().items() if value is not None}
        self._values = {name: value for name, value in given.items() if name not in ("self", "cassette")}
        self._cassette = cassette
        Options().extended(self._values)  # A bad option is named here, and files are read only on opening.

    @cached_property
    def _log(self) -> SessionCore:  # type: ignore[override]
        with real_files():
            path = None if self._cassette is None else Path(self._cassette).absolute()
            options = options_around(path).extended(self._values)
            return SessionCore(path, options.about(os.environ.get("PYTEST_CURRENT_TEST", "").rpartition(" ")[0]))

    def script(
        self,
        *steps: ScriptStep,
        when: str | None = None,
        side: ScriptStep | None = None,
        quirks: str | Iterable[str] = (),
    ) -> None:
        """Answer model requests with these steps, each going to the request that it fits. A later call adds more.

        `when` keeps the steps for the conversation whose prompt holds that text. `side` answers the requests that no
        step is for. `quirks` names real servers' ways to stream, or hosts; with no steps they are for every reply.
        """
        if when is not None and not (isinstance(when, str) and when):
            raise TypeError(f"`when` is some text of the conversation's prompt, not {when!r}")
        self._log.script(steps, when or "", side, [quirks] if isinstance(quirks, str) else list(quirks or ()))

    @overload
    def spy(self, function: Function, *, name: str | None = None) -> Function: ...
    @overload
    def spy(self, *, name: str | None = None) -> Callable[[Function], Function]: ...
    def spy(self, function: Any = ..., *, name: str | None = None) -> Any:
        """Wrap a tool, so that `assert_survived()` checks whatever it returns or raises.

        `name` is what the model calls it, if that is not the function's name. `@spy(name=...)` works too.
        """
        spies = self._log.start_spying()
        return partial(spies.wrap, name=name) if function is ... else spies.wrap(function, name)

    def serve(self, *, upstreams: Mapping[str, str] | None = None, port: int | None = None) -> "Server":
        """Start a loopback proxy, so that other processes get the same answers and checks.

        `upstreams` maps a provider's name to its base URL, and wins over the base-URL variables that are set.
        `port` is for a program that is running already; the default is any free one.
        """
        from wiretest.proxy.server import Server

        self._require_open("serve")
        self._log.outlets.append(server := Server(self._log, upstreams or {}, port or 0))
        return server

    def cli(
        self,
        program: str | os.PathLike[str],
        *,
        style: str | None = None,
        reads: str | Sequence[str] = (),
        writes: str | Sequence[str] = (),
        stdin_wait: float = 1.0,
    ) -> "StandIn":
        """Put a stand-in for a model's command first on `PATH`. `program` is a name, or the real program's path.

        `style` is the form in which a script writes calls; the default is the one that the prompt asks for.
        `reads` and `writes` are flags that name files, beyond those that are known. `stdin_wait` is how many
        seconds to wait for input that may never come, as when the prompt is an argument.
        """
        from wiretest.stand_in.on_path import StandIn

        self._require_open("cli")
        self._log.outlets.append(stand_in := StandIn(self._log, program, style, reads, writes, stdin_wait))
        return stand_in

    def __enter__(self) -> Self:
        self._log.open()
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        __tracebackhide__ = True
        self._log.close(passed=error is None)
        if error is not None:
            self._log.scrubber.exception(error)
        self._log.raise_problems(error)

    async def __aenter__(self) -> Self:
        if current_task():
            await sys.modules["asyncio"].to_thread(lambda: self._log.read_files())
        return self.__enter__()

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        __tracebackhide__ = True
        self.__exit__(kind, error, traceback)

    def _require_open(self, method: str) -> None:
        if not self._log.is_open:
            raise WiretestError(f"call `{method}` inside the `with Session(...)` block, which stops it again")
