"""What works, and what is said, where the `compression` extra is not installed."""

import gzip
import sys
import zlib
from types import SimpleNamespace

import brotli
import pytest
import requests
import yaml
import zstandard

from tests.support.chat import body
from tests.support.pictures import PNG
from tests.support.server import Server
from wiretest import Session, WiretestError
from wiretest.cassettes.compression import decompress
from wiretest.conversation.http import Response
from wiretest.importers.recordings import read_recording

EXTRA = r"pip install 'wiretest\[compression\]'"
TEXT = b'{"text": "' + b"words " * 50 + b'"}'
PACKED = {"br": brotli.compress(TEXT), "zstd": zstandard.compress(TEXT)}


@pytest.fixture(autouse=True)
def _no_codecs(monkeypatch):
    monkeypatch.setitem(sys.modules, "brotli", None)
    monkeypatch.setitem(sys.modules, "zstandard", None)


def read(folder, stored, **headers):
    response = {"status": {"code": 200}, "headers": headers, "body": {"string": stored}}
    request = {"method": "GET", "uri": "https://service.example/"}
    (folder / "old.yaml").write_text(yaml.dump({"interactions": [{"request": request, "response": response}]}))
    [(_, received)] = read_recording(folder / "old.yaml")
    return received.body


@pytest.mark.parametrize("coding", PACKED)
def test_a_recording_fails_and_saves_nothing(tmp_path, coding):
    packed = Response(200, {"content-encoding": coding}, PACKED[coding])
    with (
        Server(lambda request: packed) as server,
        pytest.raises(AssertionError, match=EXTRA),
        Session(tmp_path / "c.json", "record"),
    ):
        requests.post(f"{server.url}/v1/chat/completions", json=body())
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("coding", PACKED)
@pytest.mark.parametrize("has_header", [True, False])
def test_a_file_that_needs_a_codec_names_the_extra(tmp_path, coding, has_header):
    headers = {"content-encoding": coding} if has_header else {"content-type": "application/json"}
    with pytest.raises(WiretestError, match=EXTRA):
        read(tmp_path, PACKED[coding], **headers)


@pytest.mark.parametrize(
    ("stored", "headers", "plain"),
    [
        (gzip.compress(TEXT, mtime=0), {}, TEXT),
        (zlib.compress(TEXT), {"content-type": "application/json"}, TEXT),
        (TEXT, {"content-encoding": "br"}, TEXT),
        (PNG, {}, PNG),
    ],
    ids=["gzip", "deflate", "decoded already", "image"],
)
def test_a_file_that_needs_none_is_read(tmp_path, stored, headers, plain):
    assert read(tmp_path, stored, **headers) == plain


@pytest.mark.parametrize("coding", PACKED)
def test_an_empty_body_needs_none(coding):
    assert decompress({"content-encoding": coding}, b"") == ({}, b"")


def test_a_brotli_that_cannot_limit_its_output_counts_as_missing(monkeypatch):
    old = SimpleNamespace(Decompressor=lambda: SimpleNamespace(process=lambda data: TEXT))
    monkeypatch.setitem(sys.modules, "brotli", old)
    with pytest.raises(WiretestError, match=rf"brotli 1\.2 or later.*{EXTRA}"):
        decompress({"content-encoding": "br"}, PACKED["br"])
