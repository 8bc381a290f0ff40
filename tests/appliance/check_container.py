"""A fresh install on Bookworm, under real systemd. The checks share one container, and run in order."""

import re
import shlex

import pytest
from appliance.container import DATA, REBOOTED, assert_every_unit_stays_up, booted, record_simulated
from appliance.guest import PYTHON, UNITS, wait_for
from appliance.roots import fresh_root

FETCH_REPORT = """
import sys, urllib.parse, urllib.request as web
browser, url = web.build_opener(web.HTTPCookieProcessor()), sys.argv[1]
browser.open(url)
make = b'{"do": "make", "what": "report"}'
browser.open(web.Request(urllib.parse.urljoin(url, "/api/do"), make, {"Content-Type": "application/json"}))
print(browser.open(urllib.parse.urljoin(url, "/download/report")).read().decode()[:200])
"""
LOG_ALERTS = """
from http.server import BaseHTTPRequestHandler, HTTPServer
class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        print(self.rfile.read(int(self.headers["Content-Length"])).decode(), flush=True)
        self.send_response(200)
        self.end_headers()
HTTPServer(("127.0.0.1", 8099), Handler).serve_forever()
"""


@pytest.fixture(scope="module")
def root():
    with fresh_root("bookworm", "amd64") as root:
        root.said = root.install()
        yield root


@pytest.fixture(scope="module")
def unit(root):
    with booted(root) as unit:
        yield unit


def in_daemon(unit, code):
    """Run Python with the daemon's user, files and environment."""
    return unit.as_unit("skyseam", f"{unit.show('skyseam', 'Environment')} {PYTHON} -c {shlex.quote(code)}")


def test_pip_keeps_the_systems_numpy_and_downloads_each_wheel_once(root):
    assert "Collecting scipy" in root.said and not re.findall(r"looking at multiple versions of (\S+)", root.said)
    assert root.run(f"{PYTHON} -c 'import numpy; print(numpy.__file__)'").startswith("/usr/lib/")


def test_the_installer_brings_what_the_link_needs(root):
    root.run(f"rclone version; {PYTHON} -c 'import apprise, paho.mqtt'")


def test_every_unit_runs_with_the_default_config_and_no_hardware(unit):
    assert_every_unit_stays_up(unit)
    wait_for("the faults", lambda: {"uv", "green", "outside", "inside"} <= set(unit.problems()))


def test_the_daemon_finds_the_encoder_without_a_network(unit):
    status, output = in_daemon(
        unit, "from skyseam.services.scene import find_encoder; print(find_encoder(download=False))"
    )
    assert status == 0 and output.startswith("/opt/skyseam/encoder"), output


def test_it_records_in_its_sandbox(unit):
    record_simulated(unit, 'dew = {driver = "sim", heater_pin = 22}')
    assert unit.count(DATA, "weather") and unit.skyseam(f"verify {DATA}")["sound"]


def test_the_address_that_the_installer_printed_opens_the_page_which_makes_a_report(root, unit):
    url = re.search(r"http://\S+", root.said.rpartition("Installed.")[2])[0]
    assert "<html" in unit.run(shlex.join(["python3", "-c", FETCH_REPORT, url]))


def test_the_link_reads_the_data_and_the_status_and_changes_nothing(unit):
    assert unit.as_unit("skyseam-link", f"cat /etc/skyseam/link.toml; skyseam verify {DATA}")[0] == 0
    assert "time_source" in unit.skyseam("status", "skyseam-link")
    for path in (f"{DATA}/new", f"{DATA}/catalogue.sqlite", "/etc/skyseam/config.toml", "/etc/skyseam/link.toml"):
        assert unit.as_unit("skyseam-link", f"touch {path}")[0] != 0, path
    assert not unit.succeeds("runuser -u skyseam-link -- systemctl --no-ask-password restart skyseam")


def test_the_link_tells_of_a_dead_daemon_and_still_reads_the_data(unit):
    unit.run(shlex.join(["systemd-run", "--unit=alerts", "python3", "-c", LOG_ALERTS]))
    unit.run("""echo 'alerts.urls = ["json://127.0.0.1:8099"]' >/etc/skyseam/link.toml""")
    unit.run("systemctl restart skyseam-link; systemctl stop skyseam")
    try:
        wait_for("the alert", lambda: "not running" in unit.run("journalctl --unit=alerts"))
        status, output = unit.as_unit("skyseam-link", f"skyseam verify {DATA}")
        assert status == 0, output
    finally:
        unit.run("systemctl start skyseam")


@pytest.mark.parametrize("name", ["skyseam", "skyseam-console", "skyseam-web"])
def test_no_other_unit_can_read_or_replace_the_links_passwords(unit, name):
    assert unit.as_unit(name, "ls /var/lib/skyseam-link; cat /etc/skyseam/config.toml")[0] == 0
    for action in ("cat", "rm -f"):
        assert unit.as_unit(name, f"{action} /etc/skyseam/link.toml")[0] != 0


def test_the_console_may_change_the_config_and_restart_the_daemon(unit):
    before = unit.show("skyseam", "MainPID")
    typed = r"printf 'config set name roof\nyes\nrestart daemon\nyes\n' | skyseam console"
    assert unit.as_unit("skyseam-console", typed)[0] == 0
    wait_for("the restart", lambda: unit.show("skyseam", "MainPID") not in (before, "0"))
    unit.run("grep roof /etc/skyseam/config.toml")


def test_systemds_watchdog_restarts_a_daemon_that_hangs(unit):
    unit.wait_until_active("skyseam")
    unit.run("systemctl kill --kill-whom=main --signal=STOP skyseam")
    wait_for("the restart", lambda: unit.show("skyseam", "NRestarts") == "1")
    unit.wait_until_active("skyseam")
    assert "Watchdog timeout" in unit.run("journalctl --unit=skyseam")


def test_the_daemon_may_reboot_and_the_count_and_the_journal_outlast_it(unit):
    board = "from skyseam.device.assembly import local_board; print(local_board().%s())"
    in_daemon(unit, board % "reboot")
    assert unit.process.wait(300) == REBOOTED
    unit.halt()
    unit.boot()
    assert_every_unit_stays_up(unit)
    assert in_daemon(unit, board % "reboots") == (0, "1\n")
    assert unit.skyseam("status")["endings"][1] == "stopped"
    assert "Watchdog timeout" in unit.run("journalctl --boot=-1 --unit=skyseam")


def test_uninstalling_stops_every_unit_and_keeps_the_data(unit):
    unit.run(f"make -C /root/skyseam uninstall; test -s {DATA}/catalogue.sqlite -a -s /etc/skyseam/link.toml")
    assert not any(unit.succeeds(f"systemctl is-active {each}") for each in UNITS)
