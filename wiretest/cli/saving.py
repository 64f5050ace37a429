"""Keeps a command's exchanges as a cassette. A scripted run never takes the place of a provider's answers."""

from contextlib import suppress
from datetime import date
from pathlib import Path

from wiretest.cassettes import Entry, read_cassette, write_cassette
from wiretest.cassettes.media_store import DEFAULT_FOLDER
from wiretest.errors import WiretestError
from wiretest.session.exchange_log import ExchangeLog
from wiretest.settings.project import Project


def check_may_save(path: Path) -> None:
    with suppress(WiretestError):
        if not path.exists() or not any(entry.seen_by_provider for entry in read_cassette(path)):
            return
    raise WiretestError(f"{path} is no scripted run, so --save does not replace it; name another file")


def save_run(log: ExchangeLog, path: Path, media_folder: Path | None = None, *, seen_by_provider: bool = False) -> None:
    answered = (exchange for exchange in log.exchanges if exchange.response.status)
    entries = [
        Entry.of(one, log.scrubber, recorded_at=date.today(), seen_by_provider=seen_by_provider) for one in answered
    ]
    write_cassette(path, entries, media_folder)


def shared_media(cassette: Path, project: Project) -> Path | None:
    """The media folder that the project's cassettes share, if this is one of them."""
    is_in_folder = cassette.resolve().is_relative_to(project.cassettes.resolve())
    return project.cassettes / DEFAULT_FOLDER if is_in_folder else None
