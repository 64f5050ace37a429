"""Reads files as a git revision holds them.

Only plumbing commands run, so no setting changes what they print, and nothing is written or checked out.
A revision reaches git once, after `--end-of-options`; from then on it is a hash.
"""

import os
import re
import subprocess
from collections.abc import Iterable
from pathlib import Path

from wiretest.cassettes.media_store import LFS_POINTER
from wiretest.errors import WiretestError

_LFS_OBJECT = re.compile(rb"^oid sha256:([0-9a-f]{64})$", re.MULTILINE)
_TWO_PATHS = "or compare two files or folders: `wiretest diff BEFORE AFTER`"
_DEEPEN = "run `git fetch --unshallow`, or set `fetch-depth: 0` on actions/checkout"


class Repository:
    def __init__(self, folder: Path) -> None:
        self.top = folder
        found = self._run("rev-parse", "--show-toplevel")
        if found.returncode and b"not a git repository" in found.stderr:
            raise WiretestError(f"{folder} is not in a git repository; run this inside one, {_TWO_PATHS}")
        self.top = Path(_line(_output(found))).resolve()

    def commit(self, revision: str) -> str:
        # In two steps, as a suffix would become part of a search such as `:/fix`.
        named = self._run("rev-parse", "--verify", "--quiet", "--end-of-options", revision)
        if not named.returncode:
            found = self._run("rev-parse", "--verify", "--quiet", f"{_line(named.stdout)}^{{commit}}")
            if not found.returncode and found.stdout[:1].isalnum():
                return _line(found.stdout)
        if ".." in revision:
            raise WiretestError(f"`{revision}` is a range; name one revision, with --merge-base for where HEAD left it")
        if self._is_shallow():
            raise WiretestError(f"this is a shallow clone, which does not have the revision `{revision}`; {_DEEPEN}")
        if self._run("rev-parse", "--verify", "--quiet", "HEAD").returncode:
            raise WiretestError(f"the repository has no commit yet, so no revision `{revision}`; commit first")
        raise WiretestError(f"git has no revision `{revision}`; check its name or fetch it, {_TWO_PATHS}")

    def merge_base(self, commit: str) -> str:
        found = self._run("merge-base", commit, "HEAD")
        if not found.returncode:
            return _line(found.stdout)
        if self._is_shallow():
            raise WiretestError(f"this is a shallow clone, in which HEAD and {commit[:7]} do not meet; {_DEEPEN}")
        raise WiretestError(f"HEAD and {commit[:7]} share no history; leave out --merge-base")

    def touched(self, commit: str) -> dict[str, str | None]:
        """The paths that may differ in the working tree, untracked ones too, each with its blob in the commit."""
        paths: dict[str, str | None] = dict.fromkeys(self._fields("ls-files", "-z", "--others", "--exclude-standard"))
        fields = self._fields("diff-index", "--raw", "-z", "--no-abbrev", "--ignore-submodules", commit, "--")
        for status, path in zip(fields[::2], fields[1::2], strict=True):
            mode, _, blob, *_ = status.split()
            paths[path] = blob if mode.startswith(":100") else paths.get(path)
        return paths

    def files(self, commit: str) -> dict[str, str]:
        """Each path in the commit, with its blob."""
        entries = (entry.partition("\t") for entry in self._fields("ls-tree", "-r", "-z", commit))
        return {path: status.split()[2] for status, _, path in entries if status.startswith("100")}

    def read(self, blobs: Iterable[str]) -> dict[str, bytes]:
        """Read the blobs, all in one run of git."""
        wanted = dict.fromkeys(blobs)
        if not wanted:
            return {}
        output = _output(self._run("cat-file", "--batch", given="".join(f"{blob}\n" for blob in wanted)))
        contents, end = {}, 0
        for blob in wanted:
            start = output.index(b"\n", end) + 1
            size = output[end:start].split()[-1]
            if not size.isdigit():
                raise WiretestError(f"this clone lacks the git object {blob}; fetch it with `git fetch --refetch`")
            end = start + int(size) + 1
            contents[blob] = self._behind_pointer(output[start : end - 1])
        return contents

    def _behind_pointer(self, data: bytes) -> bytes:
        """What a Git LFS pointer stands for, if this clone has fetched it."""
        if not (pointer := data.startswith(LFS_POINTER) and _LFS_OBJECT.search(data)):
            return data
        name, store = pointer[1].decode(), _line(_output(self._run("rev-parse", "--git-common-dir")))
        file = self.top / store / "lfs" / "objects" / name[:2] / name[2:4] / name
        return file.read_bytes() if file.is_file() else data

    def _is_shallow(self) -> bool:
        return self._run("rev-parse", "--is-shallow-repository").stdout.startswith(b"true")

    def _fields(self, *arguments: str) -> list[str]:
        return os.fsdecode(_output(self._run(*arguments))).split("\0")[:-1]

    def _run(self, *arguments: str, given: str = "") -> subprocess.CompletedProcess[bytes]:
        try:
            return subprocess.run(
                ["git", *arguments],
                cwd=self.top,
                input=given.encode(),
                capture_output=True,
                env={**os.environ, "LC_ALL": "C"},
            )
        except FileNotFoundError:
            raise WiretestError(f"git is not installed, or not on PATH; install it, {_TWO_PATHS}") from None


def _output(run: subprocess.CompletedProcess[bytes]) -> bytes:
    if run.returncode:
        raise WiretestError(f"git {run.args[1]} failed: {run.stderr.decode(errors='replace').strip()}")
    return run.stdout


def _line(output: bytes) -> str:
    return os.fsdecode(output).removesuffix("\n")
