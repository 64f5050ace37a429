"""Errors for input that wiretest cannot work with. A failed check is an `AssertionError` instead."""

MAX_BODY_BYTES = 256 * 2**20
MAX_FILE_BYTES = 2 * 2**30
MAX_NESTING = 500


class WiretestError(Exception):
    """wiretest could not do the job. The message names the cause and what to do."""


class LimitError(WiretestError):
    """The input is past one of the stated limits."""


class NotARecordingError(WiretestError):
    """The file is readable, but is no recording of any known kind."""


def check_body_size(size: int) -> None:
    if size > MAX_BODY_BYTES:
        raise LimitError(
            f"a body is larger than the limit of {MAX_BODY_BYTES // 2**20} MB; "
            "use a smaller input in the test, or list its host under `passthrough` if that is no model's"
        )
