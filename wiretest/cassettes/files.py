"""Reaches the real disk, and writes to it safely."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def real_files() -> Iterator[None]:
    """Pause pyfakefs, whose file system has no cassette and forgets what is saved to it."""
    patcher = getattr(getattr(sys.modules.get("pyfakefs.fake_filesystem_unittest"), "Patcher", None), "PATCHER", None)
    if patcher is None or not patcher.is_patching:
        yield
        return
    patcher.pause()
    try:
        yield
    finally:
        patcher.resume()


def write_atomically(path: Path, data: bytes) -> None:
    """Replace a file in one step, so that a kill or a full disk leaves the old one whole."""
    # A name of its own, as other processes may be writing the same file.
    draft = path.with_name(f".{os.urandom(8).hex()}.tmp")
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with draft.open("xb") as file:
            file.write(data)
            # Waiting for the disk is slow, and only an old file could be lost in a power cut.
            if path.exists():
                file.flush()
                os.fsync(file.fileno())
        draft.replace(path)
    except BaseException:
        draft.unlink(missing_ok=True)
        raise
