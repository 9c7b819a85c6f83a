"""Looks at gateways from outside, as a user would."""

import contextlib
import os
import subprocess
import sys
import time
from pathlib import Path

from environments import run

SOTTO = Path(sys.executable).with_name("sotto")


def gateways(store: object) -> dict[int, str]:
    """Returns the command line of each running gateway of a store, by process id."""
    rows = [
        line.split(None, 1)
        for line in run("ps", "-Aww", "-o", "pid=,args=").splitlines()
    ]
    return {int(pid): args for pid, args in rows if f" --store={store} " in f"{args} "}


def eventually(condition) -> bool:
    deadline = time.monotonic() + 20
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


@contextlib.contextmanager
def serving(*args: object, **variables: str):
    """Runs `sotto serve` or `sotto gateway`, and yields its URL."""
    command = [SOTTO, *map(str, args), "--listen=127.0.0.1:0"]
    with subprocess.Popen(
        command, env=os.environ | variables, stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.terminate()
