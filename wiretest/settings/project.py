"""The project around a file: pytest's root directory, and the `wiretest_*` options set there.

pytest's own search is private, and importing it takes longer than checking a hundred cassettes.
This follows its documented order.
"""

import sys
from collections.abc import Mapping
from difflib import get_close_matches
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from wiretest.conversation.jsontext import as_object
from wiretest.errors import WiretestError
from wiretest.settings.lists import without_comment
from wiretest.settings.measured import MEASURED_FILE, read_measurements
from wiretest.settings.options import LISTS, Options

PREFIX = "wiretest_"
CONFIG_NAMES = ("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg")
DEFAULT_FOLDERS = {"cassettes": "cassettes", "artifacts": "__artifacts__"}
_NAMES = (*LISTS, "drift", "error_marker", "max_age", "socket_wait", *DEFAULT_FOLDERS)


class Project:
    def __init__(self, root: Path, config: Path | None = None, ini: Mapping[str, Any] | None = None) -> None:
        """`ini` is pytest's section of the file `config`."""
        self.root = root
        self.config = config
        self._values = {
            key.removeprefix(PREFIX): value for key, value in (ini or {}).items() if key.lower().startswith("wiretest")
        }

    @cached_property
    def options(self) -> Options:
        measured = read_measurements(self.root / MEASURED_FILE)
        try:
            for name in self._values.keys() - set(_NAMES):
                [closest] = get_close_matches(name, _NAMES, 1, 0)
                raise WiretestError(f"there is no option `{PREFIX}{name}`; did you mean `{PREFIX}{closest}`?")
            values = {name: self._lines(name) for name in LISTS} | {"max_age": self._values.get("max_age")}
            values |= {name: value for name in ("drift", "error_marker", "socket_wait") if (value := self._value(name))}
            return Options(measured=measured).stored(values, PREFIX)
        except WiretestError as error:
            raise WiretestError(f"{self.config or 'pytest'}: {error}") from None

    @cached_property
    def artifacts(self) -> Path:
        return self.root / (self._value("artifacts") or DEFAULT_FOLDERS["artifacts"])

    @cached_property
    def cassettes(self) -> Path:
        return self.root / (self._value("cassettes") or DEFAULT_FOLDERS["cassettes"])

    def _lines(self, name: str) -> Any:
        value = self._values.get(name, [])
        return [line.strip() for line in value.splitlines() if line.strip()] if isinstance(value, str) else value

    def _value(self, name: str) -> str | None:
        return without_comment(str(self._values.get(name) or "")) or None


def project_around(path: Path | None = None) -> Project:
    """The nearest project above the file, else the one that the process runs in."""
    return (path and _nearest(path.absolute().parent)) or _nearest(Path.cwd()) or Project(Path.cwd())


def options_around(path: Path | None) -> Options:
    """The settings for a `Session` or `load`. In its own project a pytest run's count, as `-c` and `-o` left them."""
    running = getattr(sys.modules.get("wiretest.plugin"), "RUNNING", None)
    own, found = project_of(running[-1]) if running else None, project_around(path)
    return (own if own and (found.config is None or own.root.is_relative_to(found.root)) else found).options


@lru_cache(maxsize=1)
def project_of(config: Any) -> Project:
    """The project of a pytest run."""
    forget_projects()
    # pytest only warns of a name that it does not know, and a misspelt `wiretest_secrets` would leak.
    ini = dict((config.inipath and _read_options(config.inipath)) or {})
    for name in (f"{PREFIX}{name}" for name in _NAMES):
        try:
            ini[name] = config.getini(name)
        except Exception:  # A value of another type than pytest wants is read, or refused, as a command would.
            ini.setdefault(name, "")
    return Project(config.rootpath, config.inipath, ini)


def forget_projects() -> None:
    """Have the next look-up read the files anew, for a process that runs several commands or pytest runs."""
    _nearest.cache_clear()


@lru_cache(maxsize=256)  # Enough for the folders above the one being walked.
def _nearest(folder: Path) -> Project | None:
    if folder != (real := folder.resolve()):
        return _nearest(real)
    for name in CONFIG_NAMES:
        if (folder / name).is_file() and (options := _read_options(folder / name)) is not None:
            return Project(folder, folder / name, options)
    above = _nearest(folder.parent) if folder.parent != folder else None
    if not (above and above.config) and (folder / "pyproject.toml").is_file():
        return Project(folder)
    return above


def _read_options(path: Path) -> dict[str, Any] | None:
    """`None` if pytest would pass over this file."""
    import tomllib

    from iniconfig import IniConfig, ParseError

    is_pytests_own = path.stem.endswith("pytest")
    try:
        text = path.read_text(encoding="utf-8-sig")
        if not is_pytests_own and "pytest" not in text:
            return None
        if path.suffix == ".toml":
            document = tomllib.loads(text)
            table = (document if is_pytests_own else as_object(document.get("tool"))).get("pytest")
            options = as_object(table).get("ini_options", table)
        else:
            sections = IniConfig(path, text).sections
            options = sections.get("tool:pytest" if path.suffix == ".cfg" else "pytest")
    except (ValueError, ParseError) as error:
        # The parser's own message quotes the line, which can set a key.
        cause = f"not an INI file at line {error.lineno + 1}" if isinstance(error, ParseError) else error
        raise WiretestError(f"{path}: cannot read the project's settings ({cause})") from None
    return as_object(options) if options is not None or is_pytests_own else None
