"""Using a second core."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from threadpoolctl import threadpool_limits

T = TypeVar("T")


def ahead(items: Iterator[T]) -> Iterator[T]:
    """Make each item on another thread while the caller works on the one before."""
    with threadpool_limits(1), ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = pool.submit(next, items, None)
            yield item
