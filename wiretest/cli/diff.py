"""`wiretest diff`: what changed on the wire, with losses first."""

import argparse
import sys
from importlib import import_module
from pathlib import Path

from wiretest.cli import CLEAN, FAILED, FINDINGS, complain
from wiretest.cli.output import add_output_argument, write_report
from wiretest.errors import WiretestError
from wiretest.review import sources
from wiretest.review.changes import Review
from wiretest.review.compare import review_changes
from wiretest.review.formats.terminal import styled_lines
from wiretest.review.formats.wording import damage_line
from wiretest.review.git import Repository
from wiretest.settings.project import Project, project_around

# Each format's module is imported only when it is asked for.
_RENDERERS = {"markdown": "markdown", "html": "page", "json": "data"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "base",
        nargs="?",
        default="HEAD",
        metavar="BASE",
        help="a git revision to compare the working tree with (default: HEAD), or the earlier of two paths",
    )
    parser.add_argument("after", nargs="?", type=Path, metavar="PATH", help="the later of two files or folders")
    parser.add_argument("--merge-base", action="store_true", help="compare with where HEAD branched from BASE")
    parser.add_argument("--format", choices=["text", *_RENDERERS], default="text", help="default: text")
    parser.add_argument("--full", action="store_true", help="in text, list every file and difference")
    add_output_argument(parser)


def run(arguments: argparse.Namespace) -> int:
    if arguments.after is None:
        project, found = _from_git(arguments.base, arguments.merge_base)
    elif arguments.merge_base:
        raise WiretestError("--merge-base takes a git revision, not two paths")
    else:
        project, found = _from_paths(Path(arguments.base), arguments.after)
    review = review_changes(found, project.options)
    _report(review, arguments, [file.path for pair in found.pairs for file in pair if file])
    unread = [damage for damage in review.damaged if damage.is_current]
    for damage in unread:
        complain(damage_line(damage, review))
    return FAILED if unread else FINDINGS if review.of_trend("worse") else CLEAN


def _from_git(revision: str, use_merge_base: bool) -> tuple[Project, sources.Sources]:
    repository = Repository(Path.cwd())
    commit = repository.commit(revision)
    commit = repository.merge_base(commit) if use_merge_base else commit
    project = project_around()
    if not (project.config or (project.root / "pyproject.toml").is_file()):
        project = Project(repository.top)
    title = commit[:7] if commit.startswith(revision) else f"{revision} ({commit[:7]})"
    return project, sources.from_git(repository, commit, title, project.root, [project.artifacts, project.cassettes])


def _from_paths(before: Path, after: Path) -> tuple[Project, sources.Sources]:
    for path in (before, after):
        if not path.exists():
            raise WiretestError(f"{path} does not exist; give two files or two folders, or one git revision")
    if before.is_dir() != after.is_dir():
        raise WiretestError(f"of {before} and {after}, only one is a folder; give two files or two folders")
    project = project_around(after / "any" if after.is_dir() else after)
    find = sources.from_folders if before.is_dir() else sources.from_files
    return project, find(before, after, [project.artifacts, project.cassettes])


def _report(review: Review, arguments: argparse.Namespace, inputs: list[Path]) -> None:
    if arguments.format != "text":
        renderer = import_module(f"wiretest.review.formats.{_RENDERERS[arguments.format]}")
        write_report(renderer.render(review), arguments.output, inputs)
        return
    lines = styled_lines(review, full=arguments.full)
    if arguments.output is None and sys.stdout.isatty():
        from rich.console import Console

        console = Console(soft_wrap=True)
        for line, style in lines:
            console.out(line, style=style, highlight=False)
    else:
        write_report("".join(f"{line}\n" for line, _ in lines), arguments.output, inputs)
