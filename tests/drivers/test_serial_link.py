import asyncio
import errno
import os
import subprocess
import sys
import termios

import pytest
import serial

from skyseam.base.errors import DeviceFault
from skyseam.drivers.serial_link import SerialLink


def open_fault(port, **options):
    with pytest.raises(DeviceFault) as fault:
        asyncio.run(SerialLink(str(port), **options).open(9600))
    return str(fault.value)


def with_link(cable, scenario):
    async def main():
        link = SerialLink(str(cable.port))
        await link.open(115200)
        try:
            async with asyncio.timeout(20):
                await scenario(link)
        finally:
            link.close()

    asyncio.run(main())


def test_every_byte_passes_unchanged_both_ways(cable):
    async def scenario(link):
        os.write(cable.far_end, bytes(range(256)))
        received = b""
        while len(received) < 256:
            received += await link.read()
        assert received == bytes(range(256))
        assert link.write(b"a\r\n\x03\x13") == 5
        assert os.read(cable.far_end, 100) == b"a\r\n\x03\x13"
        assert termios.tcgetattr(cable.far_end)[4] == termios.B115200

    with_link(cable, scenario)


def test_writing_to_a_line_that_nobody_reads_does_not_wait(cable):
    async def scenario(link):
        taken = [link.write(b"x" * 4096) for _ in range(100)]
        assert taken[0] > 0 and taken[-1] == 0

    with_link(cable, scenario)


def test_an_unplugged_port_faults_and_reopens(cable):
    async def scenario(link):
        asyncio.get_running_loop().call_soon(cable.unplug)
        with pytest.raises(DeviceFault, match="unplugged"):
            await link.read()
        with pytest.raises(DeviceFault, match="unplugged"):
            link.write(b"x")
        with pytest.raises(DeviceFault, match="does not exist"):
            await link.open(9600)
        cable.plug_in()
        await link.open(9600)
        os.write(cable.far_end, b"$")
        assert await link.read() == b"$"

    with_link(cable, scenario)


def test_closing_wakes_a_reader_and_leaks_nothing(cable):
    async def scenario(link):
        descriptors = len(os.listdir("/proc/self/fd"))  # noqa: PTH208
        for _ in range(5):
            reader = asyncio.create_task(link.read())
            await asyncio.sleep(0)
            link.close()
            with pytest.raises(DeviceFault, match="not open"):
                await reader
            await link.open(4800)
        assert len(os.listdir("/proc/self/fd")) <= descriptors  # noqa: PTH208

    with_link(cable, scenario)


def test_two_links_cannot_share_a_port(cable):
    async def scenario(link):
        with pytest.raises(DeviceFault, match="already in use"):
            await SerialLink(str(cable.port)).open(9600)

    with_link(cable, scenario)


def test_a_login_on_the_port_is_named(cable):
    take_terminal = "import os, sys; os.open(sys.argv[1], os.O_RDWR); print(flush=True); sys.stdin.read()"
    with subprocess.Popen(
        [sys.executable, "-c", take_terminal, cable.port],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        start_new_session=True,
    ) as login:
        login.stdout.readline()
        assert "held by a login console" in (message := open_fault(cable.port))
        assert "mask --now serial-getty@" in message


def test_the_kernels_console_is_named(cable, tmp_path):
    device = cable.port.stat().st_rdev
    (tmp_path / "consoles").write_text(f"ttyAMA0    -W- (EC p a)  {os.major(device)}:{os.minor(device)}\n")
    assert "cmdline.txt" in open_fault(cable.port, proc=tmp_path)


def test_gpsd_on_the_port_is_named(cable, tmp_path):
    (tmp_path / "512/fd").mkdir(parents=True)
    (tmp_path / "512/stat").write_text("512 (gpsd) S 1 512 512 0 -1")
    (tmp_path / "512/fd/7").symlink_to(cable.port.resolve())
    assert "held by gpsd" in open_fault(cable.port, proc=tmp_path)


@pytest.mark.parametrize(("number", "remedy"), [(errno.EACCES, "dialout"), (errno.EBUSY, "driver to gpsd")])
def test_refusals_that_root_never_meets(cable, monkeypatch, number, remedy):
    def refuse(self):
        raise serial.SerialException(number, os.strerror(number))

    monkeypatch.setattr(serial.Serial, "open", refuse)
    assert remedy in open_fault(cable.port)


def test_an_ordinary_file_is_not_a_port(tmp_path):
    (tmp_path / "log.nmea").write_text("$GPRMC")
    assert "does not work as a serial port" in open_fault(tmp_path / "log.nmea")
