"""A cassette as users edit, check out and break it."""

import codecs
import json
import os
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.cassettes.samples import OK, ask, b64, post, record, screenshot_turns
from wiretest.cassettes import is_cassette, media_files, parse_cassette, read_cassette
from wiretest.errors import WiretestError

LFS = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n"
SVG = b'<svg xmlns="http://www.w3.org/2000/svg">\r\n<g/>\n</svg>\n'


@pytest.fixture
def path(tmp_path):
    record(tmp_path, *screenshot_turns(3))
    return tmp_path / "cassette.json"


def whole(path):
    return [(entry.url, entry.digest, entry.request.body, entry.response) for entry in read_cassette(path)]


def edit(path, change):
    document = json.loads(path.read_text())
    change(document)
    path.write_text(json.dumps(document))


@pytest.mark.parametrize(
    "resave",
    [
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: codecs.BOM_UTF8 + data,
        lambda data: json.dumps(json.loads(data), indent="\t", sort_keys=True).encode(),
        lambda data: json.dumps(json.loads(data)).encode(),
    ],
    ids=["CRLF", "byte-order mark", "sorted keys", "one line"],
)
def test_another_layout_reads_the_same(path, resave):
    before = whole(path)
    path.write_bytes(resave(path.read_bytes()))
    assert whole(path) == before


def test_a_crlf_checkout_still_needs_no_media_for_a_digest(path):
    digests = [entry.digest for entry in read_cassette(path)]
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    for file in media_files(path):
        file.unlink()
    assert [entry.digest for entry in read_cassette(path)] == digests


def test_an_edited_body_is_not_masked_by_its_old_digest(path):
    before = whole(path)
    path.write_bytes(path.read_bytes().replace(b"every page", b"other page"))
    for entry, (_, digest, body, _) in zip(read_cassette(path), before, strict=True):
        assert entry.request.body == body.replace(b"every page", b"other page")
        assert digest != entry.digest == post(entry.request.body).digest


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: data[: len(data) // 2], "damaged: it is not valid JSON at line"),
        (lambda data: b"", "it is empty"),
        (lambda data: data.replace(b'  "seal"', b'<<<<<<< HEAD\n  "seal"'), "merge conflict at line"),
        (lambda data: LFS, "Git LFS pointer"),
        (lambda data: data.decode().encode("utf-16"), "UTF-16"),
        (lambda data: b'{"wiretest": 2, "all": "new"}', "version 2, which is newer.*upgrade"),
        (lambda data: b'{"interactions": []}', "not a wiretest cassette"),
        (lambda data: data.replace(b'"status": 200', b'"status": "fine"'), "exchanges.0.response.status"),
        (lambda data: data.replace(b"2027-01-02", b"some day"), "damaged"),
        (lambda data: data.replace(b"every page", b"~/pages"), "tilde as `~~`"),
        (lambda data: data.replace(b'"repeat_request":1', b'"repeat_request":2'), "no earlier request"),
        (lambda data: b"[" * 100_000, "damaged"),
    ],
)
def test_damage_is_named(path, damage, cause):
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(WiretestError, match=cause) as caught:
        whole(path)
    assert str(path) in str(caught.value)


def test_any_changed_byte_is_read_or_named(path):
    data = path.read_bytes()

    @given(st.integers(0, len(data) - 1), st.sampled_from([b"", b"0", b"9", b"~", b'"', b"-", b"\xff", b"/"]))
    def check(at, byte):
        try:
            entries = parse_cassette(data[:at] + byte + data[at + 1 :], path)
            read = [(entry.digest, entry.request.body, entry.response) for entry in entries]
        except WiretestError:
            return
        assert all(digest == post(body).digest for digest, body, _ in read)

    check()


def test_an_absent_cassette_is_told_from_an_unreadable_one(tmp_path):
    with pytest.raises(FileNotFoundError):
        read_cassette(tmp_path / "absent.json")
    with pytest.raises(WiretestError, match="cannot be read"):
        read_cassette(tmp_path)


@pytest.mark.parametrize(("content", "cause"), [(None, "is missing"), (b"other", "was altered"), (LFS, "git lfs pull")])
def test_a_bad_media_file_is_named_and_recording_again_mends_it(path, content, cause):
    before = whole(path)
    file = min(media_files(path))
    file.write_bytes(content) if content else file.unlink()
    with pytest.raises(WiretestError, match=f"{file.name} .*{cause}"):
        whole(path)
    record(path.parent, *screenshot_turns(3))
    assert whole(path) == before


@pytest.mark.parametrize("name", ["../private.txt", "/private.txt", "0" * 64 + ".png/../../private.txt"])
def test_a_cassette_can_name_only_a_hash_as_media(path, name):
    edit(path, lambda document: document["exchanges"][0]["request"]["body"].append({"media": name}))
    with pytest.raises(WiretestError, match="damaged"):
        read_cassette(path)


@pytest.mark.parametrize("folder", ["/media", "C:/media", "//host.invalid/share", "\\\\host.invalid\\share"])
def test_the_media_folder_must_be_relative(path, folder):
    edit(path, lambda document: document.update(media_folder=folder))
    with pytest.raises(WiretestError, match="not a relative path"):
        media_files(path)


@pytest.mark.skipif(os.name == "nt", reason="links need a privilege on Windows")
def test_a_link_in_the_media_folder_gives_nothing_away(path):
    (private := path.parent / "private.txt").write_text("private")
    file = min(media_files(path))
    file.unlink()
    file.symlink_to(private)
    with pytest.raises(WiretestError, match="was altered"):
        whole(path)


def test_git_with_autocrlf_leaves_text_media_alone(tmp_path):
    request = ask(f"data:image/svg+xml;base64,{b64(SVG)}")
    record(tmp_path, (request, OK))
    for arguments in (["init"], ["add", "."], ["checkout-index", "--all", "--prefix=out/"]):
        subprocess.run(["git", "-c", "core.autocrlf=true", *arguments], cwd=tmp_path, check=True, capture_output=True)
    assert b"\r\n" in (tmp_path / "out/cassette.json").read_bytes()
    assert read_cassette(tmp_path / "out/cassette.json")[0].request.body == request.body


def test_text_media_whose_line_ends_were_converted_anyway_is_restored(tmp_path):
    record(tmp_path, (request := ask(f"data:image/svg+xml;base64,{b64(SVG.replace(bytes([13]), b''))}"), OK))
    [file] = media_files(tmp_path / "cassette.json")
    file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    assert read_cassette(tmp_path / "cassette.json")[0].request.body == request.body


def test_a_cassette_is_known_by_its_start_or_its_keys(path):
    assert is_cassette(path.read_bytes()[:40])
    assert is_cassette(json.loads(path.read_bytes()))
    assert not is_cassette(b'{"interactions": []}')
    assert not is_cassette(["wiretest"])


def test_a_cassette_that_moved_deeper_finds_its_media(path):
    before = whole(path)
    (path.parent / "a/b").mkdir(parents=True)
    assert whole(path.rename(path.parent / "a/b/moved.json")) == before


def test_media_is_found_after_the_test_changes_directory(path, monkeypatch):
    before = whole(path)
    monkeypatch.chdir(path.parent)
    entries = read_cassette(path.relative_to(path.parent))
    monkeypatch.chdir(path.parent.parent)
    assert entries[0].request.body == before[0][2]
