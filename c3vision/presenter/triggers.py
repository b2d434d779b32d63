"""Hardware triggers, over a serial or a parallel port."""

from collections.abc import Callable

from c3vision.utils.errors import RigError


def open_port(port: str) -> Callable[[int], object]:
    """Return a function that puts a code on a port.

    An address such as ``0x378``, or ``/dev/parport0``, is a parallel port. Anything else
    is a serial one, opened as PsychoPy's Serial Out component does, with pyserial.
    """
    try:
        if port.lower().startswith(("0x", "/dev/parport")):
            from psychopy import parallel

            device = parallel.ParallelPort(
                port if port.startswith("/") else int(port, 16)
            )
            device.setData(0)
            return lambda code: device.setData(code)

        import serial

        # Never block, or a stuck adapter would cost frames.
        line = serial.Serial(port, baudrate=115200, write_timeout=0)
        return lambda code: line.write(bytes([code]))
    except Exception as error:  # A missing driver raises all kinds.
        raise RigError(
            f"The trigger port {port} cannot be opened ({error}). Check triggers.port "
            "in the protocol, and that you may use the port."
        ) from error
