"""Calls a function in a child process, so that a crash in a native library cannot end the node.

The call and its result travel through pipes, so this also works when no disk can be written.
"""

import atexit
import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Callable
from typing import Any, TypeVar

from ..errors import InputError, explain

Result = TypeVar("Result")
_SHOWN_LINES = 4


class CrashError(InputError):
    """A signal ended the child. The caller knows what was running, and adds the remedy."""

    def __init__(self, signal_number: int, last_lines: str) -> None:
        super().__init__(f"ended with signal {signal_number}" + (f" ({last_lines})" if last_lines else ""))
        self.may_be_out_of_memory = signal_number == signal.SIGKILL


def call_in_child(function: Callable[..., Result], *arguments: Any) -> Result:
    """Return `function(*arguments)`. The function, its arguments and its result must all be picklable.

    An exception in the child becomes an `InputError` here. The child is killed if this process exits first.
    """
    pipe = subprocess.PIPE
    with subprocess.Popen([sys.executable, "-m", __name__], stdin=pipe, stdout=pipe, stderr=pipe) as child:
        atexit.register(child.kill)
        result, log = child.communicate(pickle.dumps((function, arguments)))
        atexit.unregister(child.kill)
    last_lines = " ".join(log.decode(errors="replace").strip().splitlines()[-_SHOWN_LINES:])
    if child.returncode < 0:
        raise CrashError(-child.returncode, last_lines)
    if child.returncode or not result:
        raise InputError(last_lines or f"A child process ended with status {child.returncode} and no result.")
    return pickle.loads(result)


def _main() -> None:
    # Standard output is reserved for the result, so whatever a library prints there is sent to the log.
    results = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    try:
        function, arguments = pickle.load(sys.stdin.buffer)
        pickle.dump(function(*arguments), results)
        results.flush()
        status = 0
    except Exception as error:
        sys.stdout.flush()
        print(explain(error), file=sys.stderr, flush=True)
        status = 1
    # Skip the libraries' destructors: on a Jetson, ONNX Runtime can crash in its own after doing good work.
    os._exit(status)


if __name__ == "__main__":
    _main()
