from threading import Event
from unittest import mock

import pytest

from bildtext.errors import BadInputError, UnavailableError
from bildtext.retry import Backoff, call_with_retry

NO_DELAY = Backoff(0, 0)


def record_delays(backoff, failure_count):
    """Return the delays that `call_with_retry` requests for a function that fails `failure_count` times."""
    stop = mock.Mock(**{"wait.return_value": False})
    call_with_retry(mock.Mock(side_effect=[*[UnavailableError()] * failure_count, None]), backoff=backoff, stop=stop)
    return [call.args[0] for call in stop.wait.call_args_list]


def test_returns_the_first_result_and_reports_each_failure():
    errors, on_retry = [UnavailableError("first"), UnavailableError("second")], mock.Mock()
    assert call_with_retry(mock.Mock(side_effect=[*errors, 7]), backoff=NO_DELAY, on_retry=on_retry) == 7
    assert on_retry.call_args_list == [mock.call(errors[0], 1), mock.call(errors[1], 2)]


def test_only_the_listed_errors_are_retried():
    with pytest.raises(BadInputError):
        call_with_retry(mock.Mock(side_effect=[BadInputError(), 7]))
    assert call_with_retry(mock.Mock(side_effect=[BadInputError(), 7]), retry_on=(BadInputError,)) == 7


def test_the_delay_doubles_up_to_the_maximum():
    assert record_delays(Backoff(2, 10), 5) == [2, 4, 8, 10, 10]


def test_a_jittered_delay_stays_bounded_during_a_long_outage():
    delays = record_delays(Backoff(0.05, 3, jitter=True), 1100)
    assert len(set(delays)) > 1000
    assert 0 <= min(delays) <= max(delays) <= 3


def test_the_last_error_is_raised_after_the_timeout():
    with pytest.raises(UnavailableError, match="down"):
        call_with_retry(mock.Mock(side_effect=UnavailableError("down")), timeout_seconds=0.05)


def test_the_stop_event_ends_the_delay_without_another_attempt():
    stop, function = Event(), mock.Mock(side_effect=UnavailableError("down"))
    with pytest.raises(UnavailableError, match="down"):
        call_with_retry(function, backoff=Backoff(600, 600), stop=stop, on_retry=lambda *_: stop.set())
    assert function.call_count == 1
