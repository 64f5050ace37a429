"""Replaces a file in one step, so that a kill or a full disk leaves the old one whole."""

import os
from pathlib import Path


def write_atomically(path: Path, data: bytes) -> None:
    # A name of its own, as other processes may be writing the same file.
    draft = path.with_name(f".{os.urandom(8).hex()}.tmp")
    if not path.parent.is_dir():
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
