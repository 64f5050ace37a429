"""Reads from source the tests that a module can define, since some exist only on other machines."""

import ast
import re
import warnings
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatch
from functools import cache
from pathlib import Path

import pytest

ANY_NAME = ""
"""Stands for the tests of code that makes up their names as it runs."""
_NAME_MAKERS = ("exec", "globals", "locals", "setattr", "vars")
_Function = ast.FunctionDef | ast.AsyncFunctionDef


class Definitions:
    def __init__(self, config: pytest.Config) -> None:
        self._files: list[str] = config.getini("python_files")
        # unittest has a prefix of its own.
        self._functions: list[str] = [*config.getini("python_functions"), "test"]
        self._classes: list[str] = config.getini("python_classes")
        self.text = cache(_read)
        self._tree = cache(_parse)
        self._classes_in = cache(self._index_classes)

    def is_test_file(self, name: str) -> bool:
        return any(fnmatch(name, Path(pattern).name) for pattern in self._files)

    def is_test_function(self, name: str) -> bool:
        return _matches(name, self._functions)

    def is_test_class(self, name: str) -> bool:
        return _matches(name, self._classes)

    def in_module(self, file: Path) -> set[str]:
        """Name the test functions and classes, under whatever condition."""
        tree = self._tree(file)
        if tree is None:
            return {ANY_NAME}
        return {*self._bound(tree), *([ANY_NAME] if self._makes_names(tree) else [])}

    def star_imports(self, file: Path) -> list[str]:
        """Give the last name of each module whose tests this one takes over."""
        return re.findall(r"(?m)^from [\w.]*?(\w+) import \*", self.text(file))

    def in_class(self, file: Path, name: str) -> set[str]:
        # Bases from libraries, such as `TestCase`, are not worth parsing.
        is_own = "site-packages" not in file.parts and name != "TestCase"
        return self._classes_in(file).get(name, set()) if is_own else set()

    def _index_classes(self, file: Path) -> dict[str, set[str]]:
        tests, tree = defaultdict[str, set[str]](set), self._tree(file)
        for node in ast.walk(tree) if tree else ():
            if isinstance(node, ast.ClassDef):
                tests[node.name].update(self._bound(node))
        return tests

    def _bound(self, parent: ast.AST, *, conditional: bool = False) -> Iterator[str]:
        for node in ast.iter_child_nodes(parent):
            if isinstance(node, _Function):
                if self.is_test_function(node.name) and "fixture" not in "".join(map(ast.unparse, node.decorator_list)):
                    yield node.name
            elif isinstance(node, ast.ClassDef):
                if self.is_test_class(node.name) or any(self._bound(node)) or (conditional and node.bases):
                    yield node.name
            elif isinstance(node, ast.ImportFrom) and conditional:
                names = [alias.asname or alias.name for alias in node.names]
                yield from [ANY_NAME] if "*" in names else filter(self._is_test, names)
            elif isinstance(node, ast.Assign) and isinstance(node.value, ast.Call | ast.IfExp | ast.Name):
                yield from filter(self._is_test, map(ast.unparse, node.targets))
            elif not isinstance(node, ast.expr):
                yield from self._bound(node, conditional=True)

    def _is_test(self, name: str) -> bool:
        return self.is_test_function(name) or self.is_test_class(name)

    def _makes_names(self, node: ast.AST) -> bool:
        """Whether code can make up tests. What a test's own body does comes after collection."""
        if isinstance(node, _Function) and self.is_test_function(node.name):
            return False
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id in _NAME_MAKERS:
            return True
        return any(map(self._makes_names, ast.iter_child_nodes(node)))


def _read(file: Path) -> str:
    with suppress(OSError):
        return file.read_text("utf-8-sig", errors="replace")
    return ""


def _parse(file: Path) -> ast.Module | None:
    with suppress(OSError, SyntaxError, ValueError, RecursionError), warnings.catch_warnings(action="ignore"):
        return ast.parse(file.read_bytes())
    return None


def _matches(name: str, patterns: list[str]) -> bool:
    """Match as pytest does: by prefix or by glob."""
    return any(name.startswith(pattern) or fnmatch(name, pattern) for pattern in patterns)
