"""Kills, full disks, rival writers and bombs, each in a real process."""

import json
import signal
import subprocess
import sys
import textwrap
import zlib
from pathlib import Path

import brotli
import pytest
import zstandard

from tests.cassettes.samples import OK, ask, on_disk, post, record, screenshot_turns
from wiretest.cassettes import read_cassette
from wiretest.errors import MAX_FILE_BYTES, LimitError

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's signals and resource limits")
PRELUDE = """
import os, signal, sys
from pathlib import Path
from tests.cassettes.samples import *
from wiretest.errors import WiretestError
folder = Path(sys.argv[1])
"""


def start(folder, code):
    command = [sys.executable, "-B", "-c", PRELUDE + textwrap.dedent(code), folder]
    return subprocess.Popen(command, cwd=Path(__file__).parents[2], stdout=subprocess.PIPE, text=True)


def run(folder, code):
    process = start(folder, code)
    return process.communicate()[0], process.returncode


def refusal_under_caps(folder, statement):
    output, status = run(
        folder,
        f"""
        import resource
        from wiretest.cassettes.compression import decompress
        resource.setrlimit(resource.RLIMIT_AS, (700 * 2**20,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
        try:
            {statement}
        except WiretestError as error:
            print(type(error).__name__, error)
        """,
    )
    assert status == 0
    return output


@linux_only
@pytest.mark.parametrize("files_written", [0, 1, 2], ids=["first image", "second image", "cassette"])
def test_a_kill_during_a_save_leaves_the_old_cassette_and_no_secret(tmp_path, files_written):
    record(tmp_path, (old := ask("Old."), OK))
    _, status = run(
        tmp_path,
        f"""
        written = iter(range({files_written}))
        sys.addaudithook(
            lambda event, _: event == "os.rename" and next(written, -1) < 0 and os.kill(os.getpid(), signal.SIGKILL)
        )
        record(folder, *screenshot_turns(2), (ask("Key k3y-0123456789", {{"x-api-key": "k3y-0123456789"}}), OK))
        """,
    )
    assert status == -signal.SIGKILL
    assert [entry.request.body for entry in read_cassette(tmp_path / "cassette.json")] == [old.body]
    assert b"k3y-0123456789" not in on_disk(tmp_path)
    assert record(tmp_path, *screenshot_turns(2))[1].request.size > 10_000


@linux_only
@pytest.mark.parametrize("pairs", ["screenshot_turns(1)", "[(ask('word ' * 9000), OK)]"], ids=["media", "cassette"])
def test_a_disk_that_fills_during_a_save_leaves_everything_as_it_was(tmp_path, pairs):
    record(tmp_path, (ask("Old."), OK))
    before = on_disk(tmp_path)
    output, _ = run(
        tmp_path,
        f"""
        import resource
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))
        try:
            record(folder, *{pairs})
        except WiretestError as error:
            print(error)
        """,
    )
    assert "could not be saved and is unchanged" in output
    assert on_disk(tmp_path) == before


def test_workers_share_one_media_store(tmp_path):
    code = """
        entries = entries_of(screenshot_turns(6, (120, 120)))
        for round in range(10):
            path = folder / str(os.getpid()) / f"{round}.json"
            write_cassette(path, entries, folder / f"_media{round}")
            assert read_cassette(path)[-1].request.body == entries[-1].request.body
        """
    workers = [start(tmp_path, code) for _ in range(3)]
    for worker in workers:
        worker.communicate()
    assert [worker.returncode for worker in workers] == [0, 0, 0]
    assert [file.suffix for file in tmp_path.glob("_media*/*")] == [".png"] * 60


def brotli_bomb():
    compressor = brotli.Compressor(quality=1)
    return b"".join(compressor.process(bytes(2**24)) for _ in range(64)) + compressor.finish()


BOMBS = {
    "gzip": lambda: zlib.compress(bytes(2**24), wbits=31) * 200,
    "zstd": lambda: zstandard.compress(bytes(2**24)) * 200,
    "br": brotli_bomb,
}


@linux_only
@pytest.mark.parametrize("coding", BOMBS)
def test_a_compression_bomb_is_refused_under_caps(tmp_path, coding):
    (tmp_path / "bomb").write_bytes(BOMBS[coding]())
    statement = f"decompress({{'content-encoding': '{coding}'}}, (folder / 'bomb').read_bytes())"
    assert refusal_under_caps(tmp_path, statement).startswith("LimitError a body is larger")


def exchange(body):
    request = {"method": "POST", "url": "https://service.example", "body": body}
    return {"recorded_at": "2027-01-02", "request": request, "response": {"status": 200}}


def doubling(line, times):
    repeats = [[{"repeat_request": step + 1, "lines": [1, 2**step]}] * 2 for step in range(times)]
    return {"exchanges": [exchange(body) for body in [[line], *repeats]]}


@linux_only
@pytest.mark.parametrize(
    "document",
    [
        doubling("x", 40),
        doubling("x" * 100_000, 16),
        {"exchanges": [exchange(["~a~" * 100_000])], "values": {"a": "x" * 100_000}},
    ],
    ids=["many lines", "long lines", "values"],
)
def test_a_cassette_that_unfolds_without_end_is_refused_under_caps(tmp_path, document):
    (tmp_path / "bomb.json").write_text(json.dumps({"wiretest": 1, **document}))
    assert refusal_under_caps(tmp_path, "read_cassette(folder / 'bomb.json')[-1].request").startswith("LimitError")


@linux_only
def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "huge.json").open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    assert "limit of 2 GB" in refusal_under_caps(tmp_path, "read_cassette(folder / 'huge.json')")


def test_the_file_limit_counts_what_repeats_unfold_to(tmp_path, monkeypatch):
    (tmp_path / "bomb.json").write_text(json.dumps({"wiretest": 1, **doubling("x" * 1000, 8)}))
    monkeypatch.setattr("wiretest.cassettes.reading.MAX_FILE_BYTES", 300_000)
    entries = read_cassette(tmp_path / "bomb.json")
    with pytest.raises(LimitError):
        [entry.request for entry in entries]


def test_json_nested_past_the_limit_is_refused_and_nothing_is_saved(tmp_path):
    with pytest.raises(LimitError, match="500 levels"):
        record(tmp_path, (post(b"[" * 600 + b"]" * 600), OK))
    assert not list(tmp_path.iterdir())
