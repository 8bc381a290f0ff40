"""A root booted under its own systemd, on the host's kernel, with no network but loopback."""

import os
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

from appliance.guest import UNITS, Guest, wait_for

HIERARCHIES = ("/sys/fs/cgroup", "/sys/fs/cgroup/unified", "/sys/fs/cgroup/systemd")  # the last two on a hybrid host
REBOOTED = 133  # nspawn's exit status
DATA = "/srv/skyseam"
SIMULATED = f"""
storage.data = "{DATA}"
capture = {{interval_s = 5, min_sun_elevation_deg = -90}}
cameras = {{uv.driver = "sim", green.driver = "sim"}}
gps = {{outside.driver = "sim", inside.driver = "sim"}}
panel.driver = "none"
sim = {{size = [160, 120], start = 2026-06-21T10:00:00Z}}
"""


class Container(Guest):
    def __init__(self, root, groups):
        self._root, self._groups = root, groups
        self.process = None

    def boot(self):
        join = "".join(f"echo $$ >{group}/cgroup.procs; " for group in self._groups)
        nspawn = ["systemd-nspawn", "--boot", "--register=no", "--keep-unit", "--private-network", "--console=passive"]
        nspawn += [
            "--link-journal=no",
            "--resolv-conf=off",
            f"--machine=appliance-{os.getpid()}",
            "-D",
            self._root.path,
        ]
        self.process = subprocess.Popen(
            ["sh", "-ec", join + 'exec "$@"', "sh", *nspawn],
            env={"PATH": self.PATH, "SYSTEMD_NSPAWN_UNIFIED_HIERARCHY": "1"},
            stdin=subprocess.DEVNULL,
        )
        wait_for("the boot", lambda: self.execute("systemctl is-system-running")[1].strip() in ("running", "degraded"))

    def execute(self, script):
        assert self.process.poll() is None, "the container has ended"
        children = Path(f"/proc/{self.process.pid}/task/{self.process.pid}/children").read_text().split()
        if not children:
            return 1, ""
        command = ["nsenter", "--all", "--target", children[-1], "/bin/bash", "-ec", script]
        return self.on_host(command, env={"PATH": self.PATH})

    def halt(self):
        if self.process and self.process.poll() is None:
            self.process.terminate()  # an orderly shutdown
            self.process.wait(300)
        for group in self._groups:
            for folder, _, _ in list(os.walk(group, topdown=False))[:-1]:
                with suppress(OSError):
                    Path(folder).rmdir()


@contextmanager
def booted(root):
    parents = [Path(each) for each in HIERARCHIES if Path(each, "cgroup.procs").exists()]
    groups = [parent / f"appliance-{os.getpid()}-{root.path.parent.name}" for parent in parents]
    container = Container(root, groups)
    try:
        for group in groups:
            group.mkdir()
        container.boot()
        yield container
    finally:
        container.halt()
        for group in groups:
            with suppress(OSError):
                group.rmdir()


def record_simulated(unit, more=""):
    unit.run(f"install -d -o skyseam -g skyseam {DATA}; cat >/etc/skyseam/config.toml <<'END'{SIMULATED}{more}\nEND")
    unit.run("systemctl restart " + " ".join(each for each in UNITS if unit.succeeds(f"systemctl cat {each}")))
    wait_for("captures", lambda: unit.count(DATA, "captures") >= 2)


def assert_every_unit_stays_up(unit):
    unit.wait_until_active(*UNITS)
    page = "import socket; socket.create_connection(('127.0.0.1', 8731))"
    wait_for("the page", lambda: unit.succeeds(f'python3 -c "{page}"'))
    wait_for("the link's state", lambda: unit.run("ls /var/lib/skyseam-link"))
    assert unit.skyseam("status")["running"]
    assert [unit.show(each, "NRestarts") for each in UNITS] == ["0"] * len(UNITS), unit.journal()
