"""A serial port that never makes the event loop wait."""

import asyncio
import errno
import os
import termios
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import serial

from skyseam.base.errors import DeviceFault

READ_BYTES = 4096
_USE_GPSD = "Set this receiver's driver to gpsd, or run: sudo systemctl mask --now gpsd.socket gpsd"

USUAL_BAUDS = (9600, 4800, 38_400, 115_200, 57_600, 19_200, 230_400, 460_800)


@dataclass(frozen=True)
class SerialPort:
    device: str
    aliases: list[str]  # those that outlast a replugging come first


def list_ports(dev: Path = Path("/dev")) -> list[SerialPort]:
    """The USB adapters and the board's own UARTs. None is opened."""
    devices = {path for kind in ("USB", "ACM", "AMA") for path in dev.glob(f"tty{kind}[0-9]*")}
    links = [
        link for where in ("serial/by-id/*", "serial/by-path/*", "serial[0-9]") for link in sorted(dev.glob(where))
    ]
    devices |= {link.resolve() for link in links if link.exists()}
    return [SerialPort(str(path), [str(link) for link in links if link.resolve() == path]) for path in sorted(devices)]


class SerialLink:
    """8N1 with no flow control. The port is looked up anew at each `open`, so a replugged adapter is found."""

    def __init__(self, port: str, proc: Path = Path("/proc")) -> None:
        self._port = port
        self._proc = proc
        self._serial: serial.Serial | None = None
        self._readable: asyncio.Future[None] | None = None

    async def open(self, baud: int) -> None:
        self.close()
        self._serial = await asyncio.to_thread(self._connect, baud)  # a USB adapter can take seconds

    async def read(self) -> bytes:
        while True:
            await self._wait_until_readable()
            try:
                if data := os.read(self._descriptor(), READ_BYTES):
                    return data
            except BlockingIOError:
                continue
            except OSError as error:
                raise self._lost() from error
            raise self._lost()

    def write(self, data: bytes) -> int:
        try:
            return os.write(self._descriptor(), data)  # pyserial's own write spins while the line is full
        except BlockingIOError:
            return 0
        except OSError as error:
            raise self._lost() from error

    def close(self) -> None:
        self._wake_reader()
        port, self._serial = self._serial, None
        if port is not None:
            with suppress(OSError, termios.error):
                if port.out_waiting:
                    port.reset_output_buffer()  # or closing waits up to 30 s for a line that nobody reads
            with suppress(OSError):
                port.close()

    async def _wait_until_readable(self) -> None:
        loop = asyncio.get_running_loop()
        loop.add_reader(self._descriptor(), self._wake_reader)
        self._readable = readable = loop.create_future()
        try:
            await readable
        finally:
            if self._readable is readable:
                self._wake_reader()

    def _wake_reader(self) -> None:
        readable, self._readable = self._readable, None
        if readable is not None:
            readable.get_loop().remove_reader(self._descriptor())
            if not readable.done():
                readable.set_result(None)

    def _descriptor(self) -> int:
        if self._serial is None:
            raise DeviceFault(f"{self._port} is not open", "Restart the device")
        return self._serial.fileno()

    def _lost(self) -> DeviceFault:
        return DeviceFault(f"{self._port} was unplugged, or another program reads it", "Check its cable")

    def _connect(self, baud: int) -> serial.Serial:
        try:
            _refuse_if_held(self._port, self._proc)
            return serial.Serial(self._port, baud, timeout=0, exclusive=True)
        except OSError as error:
            raise _open_fault(self._port, error) from error
        except (ValueError, OverflowError, termios.error) as error:
            raise DeviceFault(f"{self._port} cannot be set to {baud} baud", "Set a standard rate") from error


def _open_fault(port: str, error: OSError) -> DeviceFault:
    match error.errno:
        case errno.ENOENT | errno.ENODEV | errno.ENXIO:
            remedy = "Plug it in, or set a port from /dev/serial/by-path. Enable a UART in /boot/firmware/config.txt"
            return DeviceFault(f"{port} does not exist", remedy)
        case errno.EACCES | errno.EPERM:
            return DeviceFault(f"no permission to open {port}", "Add this user to the dialout group, and restart")
        case errno.EBUSY:
            return DeviceFault(f"{port} is held by another program, most likely gpsd", _USE_GPSD)
        case errno.EAGAIN:
            remedy = "Give each receiver, the console and the NMEA output a port of its own, and run one skyseam"
            return DeviceFault(f"{port} is already in use", remedy)
    return DeviceFault(f"{port} does not work as a serial port ({error})", "Check the port in the config")


def _refuse_if_held(port: str, proc: Path) -> None:
    """Such a port may well open, but then each reader gets only part of the bytes."""
    if not (device := Path(port).stat().st_rdev):
        return
    node = Path(port).resolve()
    free_it = (
        f"Run sudo systemctl mask --now serial-getty@{node.name}, "
        "take its console= entry out of /boot/firmware/cmdline.txt, and reboot"
    )
    with suppress(OSError):
        if f"{os.major(device)}:{os.minor(device)}" in (proc / "consoles").read_text().split():
            raise DeviceFault(f"{port} is the kernel's login console", free_it)
    for status in proc.glob("[0-9]*/stat"):
        with suppress(OSError):  # processes end, and other users' descriptors are hidden
            name, _, fields = status.read_text(errors="replace").partition("(")[2].rpartition(")")
            if fields.split()[4:5] == [str(device)]:  # its controlling terminal
                raise DeviceFault(f"{port} is held by a login console ({name})", free_it)
            if name == "gpsd" and any(each.readlink() == node for each in (status.parent / "fd").iterdir()):
                raise DeviceFault(f"{port} is held by gpsd", _USE_GPSD)
