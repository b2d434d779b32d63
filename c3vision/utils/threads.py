"""Using several cores."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from threadpoolctl import threadpool_limits

T = TypeVar("T")
R = TypeVar("R")
_N_THREADS = min(4, os.cpu_count() or 1)


def parallel_map(
    function: Callable[[T], R], items: Iterable[T], n_threads: int = _N_THREADS
) -> Iterator[R]:
    """Map NumPy work over threads, in order, taking only a few items ahead.

    Our matrices are small, so threads inside BLAS would only get in each other's way.
    """
    with threadpool_limits(1), ThreadPoolExecutor(n_threads) as pool:
        running: deque[Future[R]] = deque()
        for item in items:
            running.append(pool.submit(function, item))
            if len(running) > 2 * n_threads:
                yield running.popleft().result()
        yield from (future.result() for future in running)
