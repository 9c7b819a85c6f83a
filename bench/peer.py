"""What the benchmark's Python peers share."""

import sys
import time
from collections.abc import Callable, Iterable, Mapping

import numpy as np
from numpy.typing import NDArray


def read_fvecs(path: str) -> NDArray[np.float32]:
    """Return the rows of a file, without the dimension before each."""
    words = np.memmap(path, dtype=np.float32, mode="r")
    dimension = int(words[:1].view(np.int32)[0])
    return np.ascontiguousarray(words.reshape(-1, 1 + dimension)[:, 1:])


def serve(name: str, handlers: Mapping[str, Callable[[int], Iterable[object]]]) -> None:
    """Print the name, then answer requests until standard input ends.

    A request is a line with a handler's name and a number. Its answer is a line
    with the seconds that the handler took, and the values that it returned.
    """
    print(name, flush=True)
    for line in sys.stdin:
        request, number = line.split()
        start = time.perf_counter()
        values = handlers[request](int(number))
        print(time.perf_counter() - start, *values, flush=True)
