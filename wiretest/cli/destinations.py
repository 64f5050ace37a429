"""Works out which test another recorder's file belongs to, from where pytest's VCR plugins put it."""

import re
from pathlib import Path

# `TestClass.test_name[parameters]`, as pytest-recording, pytest-vcr and cassetter name a file.
_TEST_NAME = re.compile(r"(?:(?P<owner>\w+)\.)?(?P<function>\w+)(?P<parameters>\[.*\])?", re.DOTALL)
_SUFFIX = re.compile(r"(\.(ya?ml|json|har|toml))?(\.gz)?\Z", re.IGNORECASE)


def bare_name(path: Path) -> str:
    """The name without the recorder's suffix. Other dots belong to the name."""
    return _SUFFIX.sub("", path.name, count=1) or path.name


def owning_test(recording: Path, root: Path) -> str | None:
    """The pytest node id, if exactly one test under the root directory fits."""
    name = _TEST_NAME.fullmatch(bare_name(recording))
    if not name:
        return None
    folder = recording.resolve().parent
    if folder.name == "cassettes":  # pytest-vcr: one folder for all the modules beside it.
        modules = [*folder.parent.glob("test_*.py"), *folder.parent.glob("*_test.py")]
    else:  # pytest-recording: a folder for each module.
        modules = [folder.parent.parent / f"{folder.name}.py"]
    owners = [module for module in modules if _defines(module, name["owner"], name["function"])]
    if len(owners) != 1 or not owners[0].is_relative_to(root):
        return None
    test = name["function"] + (name["parameters"] or "")
    return "::".join(filter(None, (owners[0].relative_to(root).as_posix(), name["owner"], test)))


def _defines(module: Path, owner: str | None, function: str) -> bool:
    if not module.is_file():
        return False
    # A method can be inherited, so the class is all that the module is sure to spell out.
    definition = rf"class {owner}\b" if owner else rf"(?:async )?def {function}\b"
    return bool(re.search(rf"^\s*{definition}", module.read_text("utf-8-sig", errors="replace"), re.MULTILINE))
