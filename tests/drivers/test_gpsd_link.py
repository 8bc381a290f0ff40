import asyncio
import socket

import pytest

from skyseam.base.errors import DeviceFault
from skyseam.drivers import gpsd_link
from skyseam.drivers.gpsd_link import GpsdLink
from skyseam.drivers.nmea import Decoder

ONE_DEVICE = b'{"class":"DEVICES","devices":[{"path":"/dev/a"}]}\n{"class":"WATCH"}\n'


async def read_lines(link, count):
    try:
        async with asyncio.timeout(30):
            await link.open(9600)
            return [await link.read() for _ in range(count)]
    finally:
        link.close()


def test_each_link_hears_only_its_own_receiver_under_any_of_its_names(gpsd, tmp_path):
    (tmp_path / "by-path").symlink_to(gpsd.devices[1])
    for device, lat in [(gpsd.devices[0], 10), (str(tmp_path / "by-path"), 20)]:
        lines = asyncio.run(read_lines(GpsdLink(device, port=gpsd.port), 8))
        assert all(line.startswith(b"$") for line in lines)
        assert {fix.lat for fix in Decoder().feed(b"".join(lines))} == {lat}


@pytest.mark.parametrize(("device", "message"), [("", "several receivers"), ("/dev/absent", "no receiver /dev/absent")])
def test_the_device_must_be_one_that_gpsd_has(gpsd, device, message):
    with pytest.raises(DeviceFault, match=message) as fault:
        asyncio.run(read_lines(GpsdLink(device, port=gpsd.port), 1))
    assert gpsd.devices[0] in fault.value.cause


@pytest.mark.parametrize("listening", [False, True])
def test_a_gpsd_that_is_down_or_mute(monkeypatch, listening):
    monkeypatch.setattr(gpsd_link, "ANSWER_WITHIN_S", 0.05)
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        if listening:
            server.listen()
        with pytest.raises(DeviceFault, match=r"does not answer.*restart gpsd"):
            asyncio.run(read_lines(GpsdLink(port=server.getsockname()[1]), 1))


@pytest.mark.parametrize(
    ("says", "message"),
    [
        (ONE_DEVICE + b"$GPRMC,\r\n$GPG", "closed the connection"),
        (ONE_DEVICE + b'{"class":"ERROR","message":"Cannot assign"}\n', "refuses: Cannot assign"),
        (b"x" * 100_000, "not speaking gpsd's protocol"),
    ],
    ids=["hang-up", "error", "endless line"],
)
def test_a_gpsd_that_fails_midway(says, message):
    async def serve(reader, writer):
        writer.write(says)
        writer.write_eof()
        await asyncio.gather(reader.read(), return_exceptions=True)
        writer.close()
        served.set()

    async def main():
        async with await asyncio.start_server(serve, "127.0.0.1", 0) as server:
            with pytest.raises(DeviceFault, match=message):
                await read_lines(GpsdLink(port=server.sockets[0].getsockname()[1]), 2)
            await served.wait()

    served = asyncio.Event()
    asyncio.run(main())
