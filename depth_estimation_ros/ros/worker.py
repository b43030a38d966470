"""A thread that always works on the newest item."""

import threading
from collections.abc import Callable
from typing import Generic, TypeVar

Item = TypeVar("Item")


class NewestOnlyWorker(Generic[Item]):
    def __init__(self, work: Callable[[Item], None], name: str) -> None:
        self._work = work
        self._waiting: Item | None = None
        self._stopped = False
        self._changed = threading.Condition()
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)
        self._thread.start()

    def offer(self, item: Item) -> bool:
        """Whether `item` displaced one that was still waiting."""
        with self._changed:
            displaced, self._waiting = self._waiting is not None, item
            self._changed.notify()
        return displaced

    def stop(self) -> None:
        """Returns once the item in hand is finished."""
        with self._changed:
            self._stopped = True
            self._changed.notify()
        self._thread.join()

    def _run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._stopped or self._waiting is not None)
                item, self._waiting = self._waiting, None
                if self._stopped or item is None:
                    return
            self._work(item)
