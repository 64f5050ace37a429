"""Writes and checks the hash on a cassette's last line. While it holds, the stored digests are true.

Once someone edits or reformats the file, digests are worked out from the bodies instead.
"""

import xxhash

_ENDING = b'  "seal": "%s"\n}\n'
_ENDING_SIZE = len(_ENDING % (b"0" * 16))


def sealed(start: bytes) -> bytes:
    return start + _ending(start)


def is_intact(data: bytes) -> bool:
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n")
    return data.endswith(_ending(memoryview(data)[:-_ENDING_SIZE]))


def _ending(start: bytes | memoryview) -> bytes:
    return _ENDING % xxhash.xxh3_64_hexdigest(start).encode()
