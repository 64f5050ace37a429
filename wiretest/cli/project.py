"""The project around a file: pytest's root directory, and the `wiretest_*` options set there.

pytest's own search is private, and importing it takes longer than checking a hundred cassettes.
This follows its documented order.
"""

from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from wiretest.conversation.errors import WiretestError
from wiretest.conversation.jsontext import as_object

_CONFIG_NAMES = ("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg")


class Project(NamedTuple):
    root: Path
    config: Path | None
    options: dict[str, Any]

    def lines(self, option: str) -> list[str]:
        value = self.options.get(option, [])
        lines = map(str, value) if isinstance(value, list) else str(value).splitlines()
        return [line.strip() for line in lines if line.strip()]

    def words(self, option: str) -> list[str]:
        return split_words(self.lines(option))

    def value(self, option: str, default: str = "") -> str:
        return next(iter(self.lines(option)), default)

    @property
    def artifacts(self) -> Path:
        return self.root / self.value("wiretest_artifacts", "__artifacts__")

    @property
    def cassettes(self) -> Path:
        return self.root / self.value("wiretest_cassettes", "cassettes")


class Projects:
    def __init__(self) -> None:
        # Enough for the folders above the one being walked.
        self._nearest = lru_cache(maxsize=256)(self._search)

    def around(self, path: Path) -> Project:
        """The nearest project above the file, else the one that the command runs in."""
        return self._nearest(path.resolve().parent) or self.current()

    def current(self) -> Project:
        return self._nearest(Path.cwd()) or Project(Path.cwd(), None, {})

    def _search(self, folder: Path) -> Project | None:
        for name in _CONFIG_NAMES:
            if (folder / name).is_file() and (options := _read_options(folder / name)) is not None:
                return Project(folder, folder / name, options)
        above = self._nearest(folder.parent) if folder.parent != folder else None
        if not (above and above.config) and (folder / "pyproject.toml").is_file():
            return Project(folder, None, {})
        return above


def split_words(values: list[str]) -> list[str]:
    return " ".join(values).replace(",", " ").split()


def _read_options(path: Path) -> dict[str, Any] | None:
    """`None` if pytest would pass over this file."""
    import configparser
    import tomllib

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
            parser = configparser.ConfigParser(interpolation=None, strict=False)
            parser.read_string(text)
            section = "tool:pytest" if path.suffix == ".cfg" else "pytest"
            options = dict(parser[section]) if section in parser else None
    except (ValueError, configparser.Error) as error:
        line = getattr(error, "lineno", None)
        # configparser quotes the line, which can set a key.
        cause = error if isinstance(error, ValueError) else f"not an INI file{f' at line {line}' if line else ''}"
        raise WiretestError(f"{path}: cannot read the project's settings ({cause})") from None
    return as_object(options) if options is not None or is_pytests_own else None
