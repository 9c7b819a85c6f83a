"""Keeps one gateway for all the clients that were made with the same settings."""

import os
import threading
import weakref
from collections.abc import Hashable, Mapping, Sequence

from ._process import Process


class Gateway:
    """The newest process for some settings, and who uses it."""

    def __init__(self, process: Process) -> None:
        self.process = process
        self._users: weakref.WeakSet[object] = weakref.WeakSet()

    @staticmethod
    def join(
        user: object, flags: Sequence[str], environment: Mapping[str, str]
    ) -> Gateway:
        """Starts a process, and moves the users of an earlier one to it.

        To reuse that one would be to go on with a key or a folder that may
        since have been deleted. It ends once its running calls have.
        """
        variables = frozenset(
            (name, value)
            for name, value in environment.items()
            if name.startswith(("SOTTO_", "XDG_", "HOME"))
        )
        settings = (os.getcwd(), tuple(flags), variables)
        process = Process(flags, environment)
        with _lock:
            gateway = _gateways.setdefault(settings, Gateway(process))
            earlier, gateway.process = gateway.process, process
            gateway._users.add(user)
        del earlier  # outside the lock, since this waits for it to stop
        return gateway

    def leave(self, user: object) -> None:
        with _lock:
            self._users.discard(user)
            unused = None if self._users else self.process
        if unused is not None:
            unused.stop()


_gateways: weakref.WeakValueDictionary[Hashable, Gateway] = (
    weakref.WeakValueDictionary()
)
_lock = threading.RLock()


def _renew_lock() -> None:
    global _lock
    _lock = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_lock)
