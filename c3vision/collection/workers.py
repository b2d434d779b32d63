"""Where indexing jobs run: on this machine's cores, or on a Dask cluster."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import (
    FIRST_COMPLETED,
    Executor,
    Future,
    ThreadPoolExecutor,
    wait,
)
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import TypeVar

from threadpoolctl import threadpool_limits

from c3vision.utils.errors import InputError, optional_module

R = TypeVar("R")
_CONNECT_SECONDS = 10
_JOBS_PER_THREAD = 2

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Workers:
    """An executor, and a way to count its threads, which a cluster may gain or lose."""

    executor: Executor
    n_threads: Callable[[], int]

    def run(self, jobs: Iterable[Callable[[], R]]) -> Iterator[R]:
        """Yield the jobs' results as they come, with only a few under way at a time."""
        waiting = iter(jobs)
        running: set[Future[R]] = set()
        try:
            while True:
                room = _JOBS_PER_THREAD * max(1, self.n_threads()) - len(running)
                running |= set(map(self.executor.submit, islice(waiting, max(room, 0))))
                if not running:
                    return
                done, running = wait(running, return_when=FIRST_COMPLETED)
                yield from (future.result() for future in done)
        finally:
            for future in running:
                future.cancel()


@contextmanager
def start_workers(scheduler: str | None) -> Iterator[Workers]:
    """Use the Dask scheduler at an address, or else this machine."""
    if scheduler is None:
        n_cores = os.cpu_count() or 1
        with threadpool_limits(1), ThreadPoolExecutor(n_cores) as pool:
            yield Workers(pool, lambda: n_cores)
        return
    distributed = optional_module("distributed", "cluster")
    try:
        client = distributed.Client(
            scheduler, timeout=_CONNECT_SECONDS, set_as_default=False
        )
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {scheduler}. Start one with `dask "
            "scheduler`, and give the address that it prints."
        ) from error
    with client:
        if not client.nthreads():
            logger.warning(
                "Waiting for a worker. Start one with `dask worker %s`.", scheduler
            )
        try:
            yield Workers(
                client.get_executor(pure=False), lambda: sum(client.nthreads().values())
            )
        except distributed.KilledWorker as error:
            raise InputError(
                "One job killed several workers, perhaps for want of memory. See their "
                "logs, and run the same command again; it carries on where it stopped."
            ) from error
