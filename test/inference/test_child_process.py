import atexit
import os
import signal

import pytest

from depth_estimation_ros import InputError
from depth_estimation_ros.inference.child_process import CrashError, call_in_child


def test_what_the_child_prints_does_not_spoil_its_result():
    assert call_in_child(os.write, 1, b"chatter") == 7


def test_a_result_larger_than_a_pipe_arrives_whole():
    assert call_in_child(bytes.upper, b"a" * 2**22) == b"A" * 2**22


def test_a_crash_that_would_come_at_exit_does_not_lose_the_result():
    assert call_in_child(atexit.register, os.abort) is os.abort


def test_an_exception_arrives_as_one_line():
    with pytest.raises(InputError, match=r"^ValueError: invalid literal"):
        call_in_child(int, "one")


def test_a_child_that_exits_early_is_an_error():
    with pytest.raises(InputError, match="status 0 and no result"):
        call_in_child(os._exit, 0)


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_a_signal_is_named(number):
    with pytest.raises(CrashError, match=f"signal {number:d}$") as caught:
        call_in_child(signal.raise_signal, number)
    assert caught.value.may_be_out_of_memory == (number == signal.SIGKILL)
