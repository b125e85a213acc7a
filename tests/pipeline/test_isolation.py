"""Retrying a failed batch element by element."""

import pytest

from bildtext.pipeline.isolation import format_internal_error, process_with_isolation


def divide_isolated(divisors, calls):
    """Divide 6 by each divisor, appending each batch to `calls`. Only a division by zero is an element's error."""

    def divide_batch(batch):
        calls.append(list(batch))
        return [6 // divisor for divisor in batch]

    return process_with_isolation(
        divide_batch,
        divisors,
        is_element_error=lambda error: isinstance(error, ZeroDivisionError),
        handle_failure=lambda divisor, error: (divisor, format_internal_error(error)),
    )


@pytest.mark.parametrize(("divisors", "expected", "call_count"), [([], [], 0), ([2, 3], [[3, 2]], 1)])
def test_a_batch_without_a_failure_takes_at_most_one_call(divisors, expected, call_count):
    calls = []
    assert divide_isolated(divisors, calls) == expected
    assert len(calls) == call_count


def test_only_the_failing_element_gets_the_failure_result():
    calls = []
    assert divide_isolated([2, 0, 3], calls) == [[3], (0, "bildtext failed on it with ZeroDivisionError"), [2]]
    assert calls == [[2, 0, 3], [2], [0], [3]]


@pytest.mark.parametrize(("divisors", "call_count"), [([None, 2], 1), ([0, None, 2], 3)])
def test_another_error_propagates_at_once_also_during_the_retries(divisors, call_count):
    calls = []
    with pytest.raises(TypeError):
        divide_isolated(divisors, calls)
    assert len(calls) == call_count
