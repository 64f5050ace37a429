"""Finding what to compare: revisions, paths, renames and damaged files."""

import hashlib
import json
import shutil

import pytest

from tests.cli import runs
from tests.review.repository import KINDS, LOSS, Repository, git
from tests.support import layouts
from tests.support.pictures import picture


@pytest.fixture
def lost(repo):
    repo.snapshot()
    repo.commit()
    repo.snapshot(fault="drop-image")
    return repo


def statuses(repo, *arguments):
    return {file["file"]: file["status"] for file in repo.review(*arguments)["files"]}


def test_staged_and_committed_changes_count_alike(lost):
    git(lost.path, "add", "--all")
    assert lost.titles() == {"worse": [LOSS]}
    git(lost.path, "tag", "--annotate", "--message", "One", "v1")
    lost.commit()
    assert lost.titles("HEAD~1") == lost.titles("v1") == {"worse": [LOSS]}
    status, out, _ = lost.diff()
    assert (status, out.startswith("No snapshot or cassette changed")) == (0, True)


def test_the_merge_base_leaves_out_what_the_base_gained_since(repo):
    repo.snapshot(fault="drop-image")
    repo.commit()
    git(repo.path, "branch", "topic")
    repo.snapshot()
    repo.commit()
    git(repo.path, "switch", "topic")
    assert (repo.diff("main").status, repo.diff("main", "--merge-base").status) == (1, 0)


def test_it_runs_from_any_subfolder(lost, monkeypatch):
    monkeypatch.chdir(lost.write("src/deep/module.py", "").parent)
    assert lost.titles() == {"worse": [LOSS]}


def test_a_project_in_a_subfolder_sees_only_its_own_files(repo, monkeypatch):
    for fault in (None, "drop-image"):
        repo.write("shop [é]/pytest.ini", "[pytest]\nwiretest_cassettes = ../tapes")
        repo.snapshot(folder="shop [é]/__artifacts__", fault=fault)
        repo.cassette(folder="tapes", fault=fault)
        repo.snapshot(folder="other/__artifacts__", fault=fault)
        if not fault:
            repo.commit()
    assert len(statuses(repo)) == 3
    monkeypatch.chdir(repo.write("shop [é]/tests/test_a.py", "").parent)
    assert list(statuses(repo)) == ["shop [é]/__artifacts__/shot.anthropic.json", "tapes/shot.json"]


def test_moving_the_whole_project_hides_no_loss(repo, monkeypatch):
    repo.write("old/pytest.ini", "[pytest]")
    repo.cassette(folder="old/cassettes")
    repo.commit()
    (repo.path / "old").rename(repo.path / "new")
    shutil.rmtree(repo.path / "new/cassettes")
    repo.cassette(folder="new/cassettes", fault="drop-image")
    monkeypatch.chdir(repo.path / "new")
    assert repo.titles() == {"worse": [LOSS]}


@KINDS
def test_added_removed_and_renamed_files_are_told_apart(repo, save):
    old = [save(repo, "gone", text="Gone.", image=picture(1), prompt="One."), save(repo, "first")]
    repo.commit()
    for path in old:
        path.unlink()
    new = [save(repo, "fresh", text="Fresh.", image=None, prompt="Two."), save(repo, "second")]
    names = [path.relative_to(repo.path).as_posix() for path in (old[0], *new)]
    assert statuses(repo) == dict(zip(names, ["removed", "added", "renamed"], strict=True))
    assert repo.diff().status == 0


@KINDS
@pytest.mark.parametrize("text", ["Loaded.", ""])
def test_a_rename_hides_no_loss(repo, save, text):
    old = [save(repo, name, text=text) for name in ("alpha", "beta")]
    repo.commit()
    for path in old:
        path.unlink()
    save(repo, "gamma", text=text)
    save(repo, "deep/delta", text=text, fault="drop-image")
    assert repo.titles()["worse"] == [LOSS]
    assert set(statuses(repo).values()) == {"renamed"}


def test_a_rename_with_an_edit_hides_no_loss(repo):
    old = repo.snapshot("alpha", text="The page has loaded.")
    repo.commit()
    old.unlink()
    repo.snapshot("beta", text="The view has loaded.", fault="drop-image")
    assert repo.titles()["worse"] == [LOSS]


def test_a_move_to_another_dialect_hides_no_loss(repo):
    old = repo.snapshot(wire="gemini")
    repo.commit()
    old.unlink()
    repo.snapshot(wire="gemini", model="gemini-2.5-flash", fault="drop-image")
    assert repo.titles()["worse"] == ["screenshot on gemini-2: image intact → lost"]


@KINDS
@pytest.mark.parametrize(
    "resave",
    [
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: b"\xef\xbb\xbf" + data,
        lambda data: json.dumps(json.loads(data), sort_keys=True).encode(),
    ],
    ids=["crlf", "bom", "formatted"],
)
def test_the_way_a_file_is_saved_makes_no_difference(repo, save, resave):
    path = save(repo)
    repo.commit()
    path.write_bytes(resave(path.read_bytes()))
    assert statuses(repo) == {}
    path.write_bytes(resave(save(repo, fault="drop-image").read_bytes()))
    assert repo.titles() == {"worse": [LOSS]}


@KINDS
@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: data[:300], "not valid JSON"),
        (lambda data: b"", "not valid JSON"),
        (lambda data: b"{}", "cannot be compared"),
        (lambda data: data.replace(b"\n", b"\n<<<<<<< HEAD\n", 1), "merge conflict at line 2"),
        (lambda data: data.replace(b'": 1', b'": 9'), "upgrade wiretest"),
    ],
)
def test_a_damaged_file_is_named_and_the_rest_is_compared(lost, save, damage, cause):
    path = save(lost, "other")
    git(lost.path, "add", str(path))
    git(lost.path, "commit", "--message", "Add")
    path.write_bytes(damage(path.read_bytes()))
    status, out, err = lost.diff()
    assert status == 2
    assert LOSS in out
    assert path.name in out
    assert path.name in err
    assert cause in err


def test_repairing_a_damaged_file_passes(repo):
    repo.snapshot().write_text("<<<<<<< HEAD\n")
    repo.commit()
    repo.snapshot()
    status, out, _ = repo.diff()
    assert status == 0
    assert "shot.anthropic.json counts as new" in out


def test_missing_media_is_named(repo):
    repo.commit()
    repo.cassette()
    shutil.rmtree(repo.path / "cassettes/_media")
    status, _, err = repo.diff()
    assert status == 2
    assert "cassettes/shot.json its media file" in err


def test_other_json_is_left_alone(repo):
    repo.commit()
    repo.write("package.json", '{"wiretest": "^1.0"}')
    repo.write("tsconfig.json", "{ // wiretest\n}")
    repo.write("cassettes/other.json", '{"interactions": []}')
    assert repo.diff()[::2] == (0, "")
    assert statuses(repo) == {}


def test_media_that_git_lfs_holds_is_read(repo):
    repo.cassette()
    [file] = (repo.path / "cassettes/_media").iterdir()
    name = hashlib.sha256(data := file.read_bytes()).hexdigest()
    repo.write(f".git/lfs/objects/{name[:2]}/{name[2:4]}/{name}", data)
    file.write_text(f"version https://git-lfs.github.com/spec/v1\noid sha256:{name}\nsize {len(data)}\n", newline="")
    repo.commit()
    file.unlink()
    repo.cassette(fault="drop-image")
    assert repo.titles() == {"worse": [LOSS]}


def test_two_paths_need_no_git(repo, monkeypatch):
    monkeypatch.setenv("PATH", "")
    for side, fault in (("a", None), ("b", "drop-image")):
        repo.snapshot(folder=f"{side}/__artifacts__", fault=fault)
        repo.cassette(folder=f"{side}/cassettes", fault=fault)
    for within in ("", "/__artifacts__", "/__artifacts__/shot.anthropic.json", "/cassettes/shot.json"):
        assert repo.titles(f"a{within}", f"b{within}") == {"worse": [LOSS]}
    assert repo.diff("a", "a").status == 0
    status, _, err = repo.diff("HEAD")
    assert status == 2
    assert "git is not installed" in err


def test_two_files_of_another_recorder(repo):
    repo.write("a.yaml", runs.GOOD)
    repo.write("b.yaml", layouts.vcrpy(runs.run("No image.")))
    assert LOSS in repo.titles("a.yaml", "b.yaml")["worse"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nowhere"], "git has no revision `nowhere`"),
        (["HEAD:__artifacts__"], "git has no revision"),
        (["^HEAD"], "git has no revision"),
        (["main...HEAD"], "is a range"),
        (["--", "--output=made"], "git has no revision `--output=made`"),
        (["HEAD; touch made"], "git has no revision"),
        (["__artifacts__", "missing"], "missing does not exist"),
        (["__artifacts__", "notes.txt"], "only one is a folder"),
        (["notes.txt", "notes.txt"], "neither a snapshot nor a recording"),
        (["empty", "empty"], "nothing was compared"),
        (["--output", "__artifacts__/shot.anthropic.json"], "one of the files being read"),
    ],
)
def test_bad_arguments_get_a_clear_error(lost, arguments, message):
    lost.write("notes.txt", "Hello.")
    (lost.path / "empty").mkdir()
    status, _, err = lost.diff(*arguments)
    assert status == 2
    assert message in err
    assert not (lost.path / "made").exists()


def test_a_shallow_clone_says_how_to_deepen_it(lost, monkeypatch):
    lost.commit()
    git(lost.path.parent, "clone", "--depth=1", lost.path.as_uri(), "clone")
    monkeypatch.chdir(lost.path.parent / "clone")
    status, _, err = lost.diff("HEAD~1")
    assert status == 2
    assert "shallow clone" in err
    assert "fetch-depth" in err
    assert lost.diff("HEAD").status == 0


def test_outside_git_and_before_the_first_commit(tmp_path, monkeypatch, capsys):
    repo = Repository(tmp_path / "new", capsys)
    for folder, message in ((tmp_path, "is not in a git repository"), (repo.path, "no commit yet")):
        monkeypatch.chdir(folder)
        status, _, err = repo.diff()
        assert status == 2
        assert message in err
