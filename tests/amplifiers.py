"""Stand-in amplifiers on this machine, with faults that a test can switch on."""

import socket
import threading
import time
from contextlib import suppress

import numpy as np

from c3vision import lsl

CHANNELS = ("Fz", "Cz", "Pz", "Oz")
SFREQ = 512


class _Running:
    def __enter__(self):
        self.done = threading.Event()
        self._thread = threading.Thread(target=self.run)
        self._thread.start()
        return self

    def __exit__(self, *error):
        self.done.set()
        self._thread.join()


class Headset(_Running):
    """Noise over LSL. The channel Counter numbers the samples, also those that are lost."""

    def __init__(self, name="Headset", microvolts=10.0, labels=CHANNELS):
        self.name, self.microvolts, self.labels = name, microvolts, labels
        self.plugged, self.dropping, self.clock_error = True, False, 0.0
        self.count, self.trigger = 0, 0

    def run(self):
        random, start, outlet = np.random.default_rng(0), lsl.now(), None
        labels = [*self.labels, "Counter", "Trig1"]
        kinds = ["EEG"] * len(self.labels) + ["misc", "Trigger"]
        while not self.done.wait(0.01):
            outlet = (
                (outlet or lsl.eeg_outlet(self.name, labels, kinds, SFREQ, self.name))
                if self.plugged
                else None
            )
            numbers = np.arange(self.count, int((lsl.now() - start) * SFREQ))
            self.count += len(numbers)
            if outlet and len(numbers) and not self.dropping:
                eeg = random.normal(
                    0, self.microvolts, (len(numbers), len(self.labels))
                )
                chunk = np.column_stack(
                    [eeg, numbers, np.full(len(numbers), self.trigger)]
                ).astype(np.float32)
                outlet.push_chunk(chunk, start + numbers[-1] / SFREQ + self.clock_error)


class ActiViewServer(_Running):
    """64 + 8 channels and Status at 2048 Hz, in packets that are split anywhere.

    A1 holds -1000 µV and EX8 numbers the samples. ``pulse`` lights EX1 or sets a trigger.
    """

    def __init__(self):
        self._server = socket.create_server(("127.0.0.1", 0))
        self._server.setblocking(False)
        self.address = f"actiview://127.0.0.1:{self._server.getsockname()[1]}"
        self.start, self.pulses, self.hang_up = lsl.now(), [], False

    def pulse(self, at_time, channel, value, seconds):
        first = round((at_time - self.start) * 2048)
        self.pulses.append((first, first + round(seconds * 2048), channel, value))
        return first

    def run(self):
        random, count, client = np.random.default_rng(0), 0, None
        with self._server:
            while not self.done.wait(0.004):
                with suppress(BlockingIOError):
                    newcomer = self._server.accept()[0]
                    client, _ = newcomer, client and client.close()
                # A little behind the clock, so that a pulse can be added for the present.
                numbers = np.arange(count, int((lsl.now() - self.start - 0.005) * 2048))
                count += len(numbers)
                steps = random.integers(-300, 300, (len(numbers), 73))
                steps[:, 0] = -32_000
                steps[:, 71] = numbers
                steps[:, 72] = -(1 << 23) + (1 << 20)
                for first, stop, channel, value in self.pulses[-8:]:
                    steps[(numbers >= first) & (numbers < stop), channel] += value
                data = (
                    steps.astype("<i4").reshape(-1, 1).view(np.uint8)[:, :3].tobytes()
                )
                cut = random.integers(len(data) + 1)
                try:
                    if client and self.hang_up:
                        self.hang_up = False
                        client.sendall(data[:cut])
                        raise ConnectionError
                    if client:
                        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                        client.sendall(data[:cut])
                        time.sleep(0)
                        client.sendall(data[cut:])
                except OSError:
                    client = client.close()
        if client:
            client.close()
