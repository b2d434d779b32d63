"""Work off the event loop, where only the latest request matters."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from PyQt6.QtCore import QObject, Qt, pyqtSignal

from c3vision.utils.errors import C3VisionError


class Worker(QObject):
    """Runs one job at a time. A job that is overtaken is dropped, or its result is."""

    failed = pyqtSignal(str)
    _finished = pyqtSignal(object, object)

    def __init__(self) -> None:
        super().__init__()
        self._pool = ThreadPoolExecutor(1)
        self._latest: Future[Any] | None = None
        self._finished.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    @property
    def busy(self) -> bool:
        """Whether a result is still to come."""
        return self._latest is not None

    def run(self, job: Callable[[], Any], then: Callable[[Any], None]) -> None:
        """Start a job, and pass its result to ``then`` on the event loop."""
        self.cancel()
        self._latest = self._pool.submit(job)
        self._latest.add_done_callback(lambda future: self._finished.emit(future, then))

    def cancel(self) -> None:
        """Drop the job that is waiting or running."""
        overtaken, self._latest = self._latest, None
        if overtaken:
            overtaken.cancel()

    def close(self) -> None:
        """Wait for the job that is running."""
        self.cancel()
        self._pool.shutdown()

    def _deliver(self, future: Future[Any], then: Callable[[Any], None]) -> None:
        if future is self._latest:
            self._latest = None
            try:
                then(future.result())
            except (C3VisionError, OSError) as error:
                self.failed.emit(str(error))
