"""`wiretest import`: other recorders' files as scrubbed cassettes. The originals are left as they are."""

import argparse
from pathlib import Path

from wiretest.capture.dummy_keys.tokens import is_token_exchange
from wiretest.cassettes import write_cassette
from wiretest.cassettes.media_store import DEFAULT_FOLDER
from wiretest.cassettes.paths import cassette_path
from wiretest.cli import CLEAN, FAILED, complain
from wiretest.cli.destinations import bare_name, owning_test
from wiretest.cli.walk import FoundFile, add_paths_argument, walk
from wiretest.conversation.diagnostic import counted, printable
from wiretest.errors import NotARecordingError, WiretestError
from wiretest.importers.conversion import convert, day_modified
from wiretest.importers.recordings import is_own_cassette, read_recording
from wiretest.reports.findings import left_out
from wiretest.secrets.scrubbing import Scrubber
from wiretest.settings.project import project_around


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_paths_argument(parser)
    place = parser.add_mutually_exclusive_group()
    place.add_argument(
        "-o",
        "--output",
        type=Path,
        help="a folder to write to, or a .json file for one recording (default: where the `wiretest` fixture looks)",
    )
    place.add_argument("--test", metavar="NODE_ID", help="the test that one recording is for: tests/test_a.py::test_b")
    parser.add_argument(
        "--secret",
        action="append",
        default=[],
        metavar="NAME",
        help="one more variable, header, query parameter or JSON key to scrub, as in `wiretest_secrets`",
    )
    parser.add_argument("--force", action="store_true", help="replace cassettes that exist")
    parser.add_argument("--dry-run", action="store_true", help="print where each file would go, and write nothing")


def run(arguments: argparse.Namespace) -> int:
    is_one_file = len(arguments.paths) == 1 and not arguments.paths[0].is_dir()
    if (arguments.test or _is_file_name(arguments.output)) and not is_one_file:
        raise WiretestError("--test, or a .json file as --output, takes a single recording; name one file")
    if arguments.test and "::" not in arguments.test:
        raise WiretestError("--test takes a pytest node id, such as tests/test_agent.py::test_screenshot")
    job = _Import(arguments)
    for found in walk(arguments.paths, job.fail, "Importing"):
        job.file(found)
    done = f"{'Would import' if arguments.dry_run else 'Imported'} {counted(len(job.written), 'recording')}."
    print(done, *left_out(job.skipped, job.failed, "imported"))
    if job.unplaced:
        print(
            f"No test was found for {counted(len(job.unplaced), 'recording')}. Name each cassette in its test with "
            "`@pytest.mark.wiretest(cassette=...)`, or import it with `--test`:"
        )
        print(*(printable(f'  {source}: cassette="{name}"') for source, name in job.unplaced.items()), sep="\n")
    if not job.written and not job.failed:
        raise WiretestError("nothing was imported: no file of another recorder was found")
    return FAILED if job.failed else CLEAN


def _is_file_name(output: Path | None) -> bool:
    return output is not None and output.suffix == ".json" and not output.is_dir()


class _Import:
    def __init__(self, arguments: argparse.Namespace) -> None:
        self._arguments = arguments
        self.written: dict[Path, Path] = {}
        """Each cassette, and the recording that it came from."""
        self.unplaced: dict[Path, str] = {}
        """Each recording whose test was not found, and the name by which a marker finds its cassette."""
        self.skipped = self.failed = 0

    def file(self, found: FoundFile) -> None:
        if found.path.resolve() in self.written:
            return
        try:
            self._convert(found)
        except NotARecordingError as error:
            self.skipped += 1
            if found.under is None:
                complain(f"skipped {error}")
        except (WiretestError, OSError) as error:
            self.fail(error if str(found.path) in str(error) else f"{found.path}: {error}")

    def fail(self, problem: Exception | str) -> None:
        self.failed += 1
        complain(problem)

    def _convert(self, found: FoundFile) -> None:
        source, arguments = found.path, self._arguments
        pairs = read_recording(source)
        if is_own_cassette(source):
            raise NotARecordingError(f"{source}: already a wiretest cassette")
        project = project_around(source)
        folder = project.cassettes
        test = None if arguments.output else arguments.test or owning_test(source, project.root)
        target = cassette_path(folder, test) if test else self._target_without_test(found, folder)
        self._check_is_free(target, source)

        options = project.options.extended({"secrets": arguments.secret})
        entries = convert(pairs, Scrubber(options.secrets, options.headers), day_modified(source))
        # A session answers these itself, so they would never be used.
        entries = [entry for entry in entries if not is_token_exchange(entry.request)]
        if not arguments.dry_run:
            write_cassette(target, entries, self._media_folder(target, folder))
        self.written[target.resolve()] = source
        if not (test or arguments.output):
            self.unplaced[source] = target.relative_to(folder).as_posix()
        shown = target.relative_to(Path.cwd()) if target.is_relative_to(Path.cwd()) else target
        print(printable(f"{source} -> {shown} ({counted(len(entries), 'exchange')})"))

    def _target_without_test(self, found: FoundFile, folder: Path) -> Path:
        output: Path = self._arguments.output or folder / "imported"
        if _is_file_name(output):
            return output
        within = found.path.parent.relative_to(found.under) if found.under else Path()
        return output / within / f"{bare_name(found.path)}.json"

    def _media_folder(self, target: Path, folder: Path) -> Path:
        """The project's own, unless the cassette goes elsewhere."""
        output = self._arguments.output
        if output and not target.resolve().is_relative_to(folder.resolve()):
            folder = output.parent if _is_file_name(output) else output
        return folder / DEFAULT_FOLDER

    def _check_is_free(self, target: Path, source: Path) -> None:
        if other := self.written.get(target.resolve()):
            raise WiretestError(f"{source}: {other} was just imported as {target}; give this one its own --output")
        if not target.exists():
            return
        try:
            is_replaceable = is_own_cassette(target)
        except WiretestError:
            is_replaceable = False
        if not is_replaceable:
            raise WiretestError(f"{source}: {target} exists and is no wiretest cassette; choose another --output")
        if not self._arguments.force:
            raise WiretestError(f"{source}: {target} exists; pass --force to replace it")
