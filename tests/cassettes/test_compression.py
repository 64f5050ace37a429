import gzip
import random
import zlib

import brotli
import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from wiretest.cassettes.compression import decompress

CODECS = [
    pytest.param("gzip", gzip.compress, id="gzip"),
    pytest.param("deflate", zlib.compress, id="deflate"),
    pytest.param("br", lambda data: brotli.compress(data, quality=1), id="br"),
    pytest.param("zstd", zstandard.compress, id="zstd"),
]
MORE_CODECS = [
    pytest.param("deflate", lambda data: zlib.compress(data, wbits=-15), id="bare-deflate"),
    pytest.param("GZIP, identity, br", lambda data: brotli.compress(gzip.compress(data)), id="stacked"),
    pytest.param("gzip", lambda data: gzip.compress(data[:3]) + gzip.compress(data[3:]), id="two-gzip-members"),
    pytest.param("zstd", lambda data: zstandard.compress(data[:3]) + zstandard.compress(data[3:]), id="two-frames"),
]


@pytest.mark.parametrize(("name", "compress"), CODECS + MORE_CODECS)
@given(data=st.binary(max_size=3000))
def test_any_body_is_decoded_and_its_coding_headers_go(name, compress, data):
    headers = {"content-encoding": name, "content-length": "9", "content-type": "a/b"}
    assert decompress(headers, compress(data)) == ({"content-type": "a/b"}, data)


@pytest.mark.parametrize(("name", "compress"), CODECS)
def test_a_body_of_many_steps_is_whole(name, compress):
    data = b"0123456789" * 500_000
    assert decompress({"content-encoding": name}, compress(data))[1] == data


@pytest.mark.parametrize(("name", "compress"), CODECS)
def test_a_cut_stream_gives_its_start(name, compress):
    data = random.Random(1).randbytes(300_000).hex().encode()
    packed = compress(data)
    body = decompress({"content-encoding": name}, packed[: len(packed) // 2])[1]
    assert len(body) > 100_000
    assert data.startswith(body)


@pytest.mark.parametrize("name", ["gzip", "deflate", "br", "zstd"])
@pytest.mark.parametrize("body", [b'{"text": "plain all along"}', b"{}", b"[1]", b"data: {}\n\n", b"<p>", b"ok", b""])
def test_a_body_that_is_not_so_encoded_stays(name, body):
    assert decompress({"content-encoding": name}, body) == ({}, body)


def test_an_unknown_coding_is_left_to_the_client():
    assert decompress({"content-encoding": "lz4, gzip"}, gzip.compress(b"x")) == ({"content-encoding": "lz4"}, b"x")


def test_no_coding_gives_the_same_objects():
    headers, body = {"content-length": "3"}, b"abc"
    plain_headers, plain = decompress(headers, body)
    assert plain_headers is headers
    assert plain is body
