"""Puts off the loading of a client's CA file until it makes a TLS connection, which a replay never does.

Each context still gets certificates of its own, from what the file held when they were asked for. A file's content
is first loaded as usual once, so one that is missing or bad raises where it would have.
"""

import os
from contextlib import suppress
from functools import partial
from io import FileIO
from typing import Any

import xxhash

from wiretest.capture import ownership
from wiretest.capture.locks import fork_safe_lock
from wiretest.capture.patching import Patch

_DUE = "_wiretest_certificates_due"
_NEED_CERTIFICATES = ("wrap_socket", "wrap_bio", "get_ca_certs", "cert_store_stats", "set_default_verify_paths")
_loading = fork_safe_lock()
_proven: dict[int, str] = {}
"""The certificates of each content that has loaded, by its digest."""


def _wrap_load(original: Any, ssl: Any) -> Any:
    plain = ssl.SSLContext

    def load_verify_locations(context: Any, cafile: Any = None, capath: Any = None, cadata: Any = None) -> None:
        # A subclass, or a server that switches contexts, can connect without a call that is wrapped here.
        is_client = type(context) is plain and context.protocol == ssl.PROTOCOL_TLS_CLIENT
        may_wait = is_client and cadata is None and any(not one.listener.only_watches for one in ownership.candidates())
        content = _read(cafile) if may_wait else b""
        digest = xxhash.xxh3_128_intdigest(content)
        if certificates := _proven.get(digest):
            if capath is not None:
                original(context, None, capath)  # OpenSSL reads a folder only as it verifies.
            with _loading:
                vars(context).setdefault(_DUE, []).append(partial(original, cadata=certificates))
            return
        _load_due(context)
        original(context, cafile, capath, cadata)
        # `cadata` would pass over revocation lists and trust settings.
        if content and content.count(b"-----BEGIN ") == content.count(b"-----BEGIN CERTIFICATE-----"):
            _proven[digest] = content.decode("utf-8-sig", "replace").encode("ascii", "replace").decode()

    return load_verify_locations


def _read(cafile: Any) -> bytes:
    # Like OpenSSL's own reading, `FileIO` goes past a fake file system and a guard against blocking calls.
    with suppress(OSError, TypeError, ValueError), FileIO(os.fspath(cafile)) as file:
        if file.seekable():
            return file.readall()
    return b""


def _load_due(context: Any) -> None:
    if due := getattr(context, _DUE, None):
        with _loading:
            while due:
                due[0](context)
                del due[0]  # Only now, so that another thread waits for it.


def _wrap_use(original: Any, _: Any) -> Any:
    def use(context: Any, /, *args: Any, **kwargs: Any) -> Any:
        _load_due(context)
        return original(context, *args, **kwargs)

    return use


PATCHES = [
    *(Patch("ssl", f"SSLContext.{name}", _wrap_use) for name in _NEED_CERTIFICATES),
    Patch("ssl", "SSLContext.load_verify_locations", _wrap_load),
]
