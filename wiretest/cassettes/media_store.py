"""Stores and reads media files, each named by the hash of its bytes."""

import mimetypes
from pathlib import Path

import filetype

from wiretest.cassettes.files import write_atomically
from wiretest.conversation.media import fingerprint
from wiretest.errors import WiretestError, check_body_size

DEFAULT_FOLDER = "_media"
LFS_POINTER = b"version https://git-lfs"
LFS_HELP = "is a Git LFS pointer, not the file itself; run `git lfs pull`"
# Git takes a file for text, and may change its line ends, unless a zero byte comes this early.
_GIT_PROBE = 8000


def file_name(data: bytes, declared_type: str = "") -> str:
    """Name a file by its hash. The extension is what the bytes are, else what they were said to be."""
    extension = filetype.guess_extension(data[:8192]) if data else None
    if extension is None:
        # The built-in table alone, so that every machine picks the same name.
        extension = (mimetypes.MimeTypes().guess_extension(declared_type) or "")[1:] if declared_type else ""
    if extension == "apng":
        extension = "png"
    # A .json file would pass for a cassette, and pytest would collect or run a .py file.
    usable = extension.isalnum() and len(extension) <= 8 and extension not in ("json", "py")
    return f"{fingerprint(data)}.{extension.lower() if usable else 'bin'}"


def save(folder: Path, name: str, data: bytes) -> None:
    path = folder / name
    if b"\0" not in data[:_GIT_PROBE] and not (folder / ".gitattributes").exists():
        write_atomically(folder / ".gitattributes", b"* -text\n")
    if _holds(path, data):
        return
    try:
        write_atomically(path, data)
    except PermissionError:
        # Windows will not replace a file that another worker has just written and is reading.
        if not _holds(path, data):
            raise


def _holds(path: Path, data: bytes) -> bool:
    return path.is_file() and path.stat().st_size == len(data) and path.read_bytes() == data


def read(path: Path) -> bytes | None:
    if not path.is_file():
        return None
    check_body_size(path.stat().st_size)
    return path.read_bytes()


def verified(data: bytes | None, path: Path, cassette: Path) -> bytes:
    """Return the bytes only if they have the hash in their file's name, wherever the folder or a link leads."""
    name = path.name
    problem = "is missing; commit the media folder with the cassettes, or record again with --wiretest=rerecord"
    if data is not None:
        if name.startswith(fingerprint(data)):
            return data
        if name.startswith(fingerprint(before_checkout := data.replace(b"\r\n", b"\n"))):
            return before_checkout
        altered = "was altered; restore it from version control, or record again with --wiretest=rerecord"
        problem = LFS_HELP if data.startswith(LFS_POINTER) else altered
    raise WiretestError(f"{cassette}: its media file {path} {problem}")
