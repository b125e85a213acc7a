"""Failure isolation: one element that raises must not fail the rest of its batch."""

from collections.abc import Callable, Sequence

from bildtext.errors import BadInputError, BildtextError


def process_with_isolation[Element, Result](
    process_batch: Callable[[Sequence[Element]], Result],
    batch: Sequence[Element],
    *,
    is_element_error: Callable[[Exception], bool],
    handle_failure: Callable[[Element, Exception], Result],
) -> list[Result]:
    """Call `process_batch` on `batch`; if it raises, call it again on each element alone.

    Return the result of the whole batch as a one-entry list, or else one result per element, in order. An element that
    also fails alone gets the result of `handle_failure`. An error for which `is_element_error` is False, such as an
    outage, propagates at once. `process_batch` must be idempotent, and is not called for an empty `batch`.
    """
    if not batch:
        return []
    try:
        return [process_batch(batch)]
    except Exception as error:
        if not is_element_error(error):
            raise
        if len(batch) == 1:
            return [handle_failure(batch[0], error)]
    return [
        *process_with_isolation(
            process_batch, [element], is_element_error=is_element_error, handle_failure=handle_failure
        )
        for element in batch
    ]


def is_input_error(error: Exception) -> bool:
    """Return True if the input can have caused `error`, as opposed to a server, the machine or the configuration."""
    return isinstance(error, BadInputError) or not isinstance(error, BildtextError | OSError)


def format_internal_error(error: Exception) -> str:
    """Return a message that names only the type of `error`, because its own message may quote embargoed text."""
    return f"bildtext failed on it with {type(error).__name__}"
