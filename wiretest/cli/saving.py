"""`--save`: keeps a scripted run as a cassette for `wiretest show`, and never in place of a provider's answers."""

from contextlib import suppress
from datetime import date
from pathlib import Path

from wiretest.cassettes import Entry, read_cassette, write_cassette
from wiretest.errors import WiretestError
from wiretest.session.core import SessionCore


def check_may_save(path: Path) -> None:
    with suppress(WiretestError):
        if not path.exists() or not any(entry.seen_by_provider for entry in read_cassette(path)):
            return
    raise WiretestError(f"{path} is no scripted run, so --save does not replace it; name another file")


def save_run(session: SessionCore, path: Path) -> None:
    answered = (exchange for exchange in session.exchanges if exchange.response.status)
    entries = [Entry.of(one, session.scrubber, recorded_at=date.today(), seen_by_provider=False) for one in answered]
    write_cassette(path, entries, session.options.media_folder)
