"""Works out which test another recorder's file belongs to, from where pytest's VCR plugins put it."""

import os
import re
from functools import lru_cache
from pathlib import Path

# `TestClass.test_name[parameters]`, as pytest-recording, pytest-vcr and cassetter name a file.
# A long name ends in a hash, and has lost its closing bracket.
_TEST_NAME = re.compile(
    r"(?:(?P<owner>\w+)\.)?(?P<function>\w+)(?P<parameters>\[.*(?:\]|\.{3}[0-9a-f]{32}))?", re.DOTALL
)
_INSTALLED = ("site-packages", "node_modules")
_SUFFIX = re.compile(r"(\.(ya?ml|json|har|toml))?(\.gz)?\Z", re.IGNORECASE)


def bare_name(path: Path) -> str:
    """The name without the recorder's suffix. Other dots belong to the name."""
    return _SUFFIX.sub("", path.name, count=1) or path.name


def owning_test(recording: Path, root: Path) -> str | None:
    """Give the pytest node id, if exactly one test under the root directory fits.

    What the recorder rewrote in the parameters stays so; see `paths.as_imported`.
    """
    stem, folder = bare_name(recording), recording.resolve().parent
    # pytest-vcr rewrites nothing, so a slash in a parameter makes a folder.
    while stem.endswith("]") and "[" not in stem and folder.name:
        stem, folder = f"{folder.name}/{stem}", folder.parent
    name = _TEST_NAME.fullmatch(stem)
    if not name:
        return None
    if folder.name == "cassettes":  # pytest-vcr: one folder for all the modules beside it.
        modules = [*folder.parent.glob("test_*.py"), *folder.parent.glob("*_test.py")]
    elif (beside := folder.parent.parent / f"{folder.name}.py").is_file():  # pytest-recording: a folder a module.
        modules = [beside]
    else:  # A project's own `vcr_cassette_dir` often gathers those folders in one place.
        modules = _modules_under(root).get(f"{folder.name}.py", []) if folder.is_relative_to(root) else []
    owners = [module for module in modules if _defines(module, name["owner"], name["function"])]
    if len(owners) != 1 or not owners[0].is_relative_to(root):
        return None
    test = name["function"] + (name["parameters"] or "")
    return "::".join(filter(None, (owners[0].relative_to(root).as_posix(), name["owner"], test)))


@lru_cache(maxsize=1)
def _modules_under(root: Path) -> dict[str, list[Path]]:
    modules: dict[str, list[Path]] = {}
    for folder, subfolders, names in os.walk(root):
        subfolders[:] = [name for name in subfolders if not name.startswith(".") and name not in _INSTALLED]
        for name in names:
            if name.endswith(".py"):
                modules.setdefault(name, []).append(Path(folder, name))
    return modules


def _defines(module: Path, owner: str | None, function: str) -> bool:
    if not module.is_file():
        return False
    # A method can be inherited, so the class is all that the module is sure to spell out.
    definition = rf"class {owner}\b" if owner else rf"(?:async )?def {function}\b"
    return bool(re.search(rf"^\s*{definition}", module.read_text("utf-8-sig", errors="replace"), re.MULTILINE))
