"""The live page as a phone uses it, and how soon a month's report answers. Times are by the wall clock."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
import urllib.error
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from bench.measure import Row
from bench.month import build_month, run_measured

SKYSEAM = Path(sys.executable).with_name("skyseam")
WATCH_S = 8
SIZES = ((400, 300), (1456, 1088))  # the simulator's default, and an IMX296


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        for size in SIZES:
            yield from live_rows(Path(name, f"{size[0]}"), size)
        build_month(Path(name, "month"))
        run_measured("report", Path(name, "month"), "--north-deg", 0, "--out", Path(name, "month.html"))
        yield from report_rows(Path(name, "month.html"))


def live_rows(home: Path, size: tuple[int, int]) -> Iterator[Row]:
    home.mkdir()
    (home / "config.toml").write_text(f"[sim]\nsize = {list(size)}\nstart = 2026-08-20T08:30:10Z\n")
    where = "--data", home / "data", "--config", home / "config.toml"
    with (
        _started(home, "run", "--simulate", *where) as daemon,
        _started(home, "web", *where, "--listen", "127.0.0.1:0", "--json") as web,
    ):
        url = json.loads(web.stdout.readline())["url"]
        client = urllib.request.build_opener(urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor())
        site = client.open(url).url

        def do(action: str, **fields: object) -> bytes:
            body = json.dumps({"do": action, **fields}).encode()
            return client.open(
                urllib.request.Request(f"{site}api/do", body, {"Content-Type": "application/json"})
            ).read()

        for _ in range(120):
            with suppress(urllib.error.HTTPError):
                do("capture")
                break
            time.sleep(0.5)
        viewers = [client.open(f"{site}api/events") for _ in range(8)]
        frames, began_s, used_s = 0, time.monotonic(), _cpu_s(daemon.pid) + _cpu_s(web.pid)
        while time.monotonic() - began_s < WATCH_S:
            frames += bool(do("frame", camera="uv", x=0.5, y=0.2))
        yield Row(
            f"live view, {size[0]}x{size[1]}", frames / (time.monotonic() - began_s), "frames/s", goal="5 or more"
        )
        used_s = _cpu_s(daemon.pid) + _cpu_s(web.pid) - used_s
        yield Row("its processor time for a frame, with the simulator's drawing of it", 1e3 * used_s / frames)

        client.open(urllib.request.Request(f"{site}plotly.js", headers={"Accept-Encoding": "gzip"})).read()
        for action in ("panorama", "day", "check", "settings"):
            do(action)
        do("calibrate", step="mirror")
        for what in ("report", "bundle"):
            do("make", what=what)
            client.open(f"{site}download/{what}").read()
        peak_kb = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{web.pid}/status").read_text())[1]
        yield Row(f"web unit with {len(viewers)} viewers, peak memory", int(peak_kb) / 1000, "MB", goal="under 60")


def report_rows(report: Path) -> Iterator[Row]:
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-gpu", "--disable-quic"]
        )
        times_s, cpu_s = [], []
        for _ in range(3):
            page = browser.new_context(offline=True).new_page()
            session = page.context.new_cdp_session(page)
            session.send("Performance.enable")
            began_s = time.monotonic()
            page.goto(f"{report.as_uri()}#time=1781517600", wait_until="commit")  # 15 June, 10:00
            page.wait_for_selector("output:has-text('10:00:00 stored')")
            page.wait_for_selector("#capture-time:has-text('10:00:00')", state="attached")
            times_s.append(time.monotonic() - began_s)
            cpu_s += [
                m["value"] for m in session.send("Performance.getMetrics")["metrics"] if m["name"] == "ProcessTime"
            ]
            page.close()
    name = f"a month's report ({report.stat().st_size / 1e6:.1f} MB), from opening to a chart's answer and its capture"
    yield Row(name, min(times_s), "s", goal="under 2")
    yield Row("the same, in the processor time of the page's process", min(cpu_s), "s", goal="under 2")


def _cpu_s(pid: int) -> float:
    """With its running children's."""
    ticks = sum(map(int, Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]))
    children = " ".join(each.read_text() for each in Path(f"/proc/{pid}/task").glob("*/children")).split()
    return ticks / os.sysconf("SC_CLK_TCK") + sum(_cpu_s(int(child)) for child in children)


@contextmanager
def _started(home: Path, *arguments: object) -> Iterator[subprocess.Popen]:
    words, environment = [SKYSEAM, *map(str, arguments)], os.environ | {"XDG_STATE_HOME": str(home / "state")}
    with subprocess.Popen(words, env=environment, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.terminate()
