"""The exceptions that bildtext raises deliberately. Their messages are for the user and never quote wire text."""

import errno

_STORAGE_ERRNOS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS)


class BildtextError(Exception):
    """The base class: an expected error that the user can fix, printed without a traceback."""


class BadInputError(BildtextError):
    """The input is permanently invalid. The caller rejects it and continues with the next one."""


class UnavailableError(BildtextError):
    """A server does not respond. The input is valid, so the caller may retry later."""


def find_storage_error(error: BaseException | None) -> BaseException | None:
    """Return the exception that reports a full or read-only disk: `error`, a member of it or a cause; else None."""
    if error is None:
        return None
    if isinstance(error, OSError) and error.errno in _STORAGE_ERRNOS:
        return error
    # `tempfile` reports a full disk as a missing directory, and SQLite reports a quota as an I/O error.
    if isinstance(error, FileNotFoundError) and "No usable temporary directory" in str(error):
        return error
    if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_FULL", "SQLITE_IOERR")):
        return error
    members = error.exceptions if isinstance(error, BaseExceptionGroup) else ()
    return next(filter(None, map(find_storage_error, (*members, error.__cause__ or error.__context__))), None)
