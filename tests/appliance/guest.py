"""What the checks do in a root, a container or a machine alike."""

import json
import os
import shlex
import subprocess
import time

UNITS = ["skyseam", "skyseam-console", "skyseam-link", "skyseam-web"]
PYTHON = "/opt/skyseam/bin/python"
COMMAND_S = 3600  # under emulation, on a busy host
WAIT_S = int(os.environ.get("APPLIANCE_WAIT_S", "900"))
QUERY = """import json, sqlite3, sys
print(json.dumps(sqlite3.connect(sys.argv[1], uri=True, timeout=60).execute(sys.argv[2]).fetchall()))"""


def wait_for(what, look, within_s=WAIT_S, every_s=2):
    """The first true value of `look()`."""
    deadline_s = time.monotonic() + within_s
    while not (seen := look()):
        assert time.monotonic() < deadline_s, f"waited {within_s} s for {what}"
        time.sleep(every_s)
    return seen


class Guest:
    PATH = "/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

    def execute(self, script):
        """The exit status and the output of a shell script, run as root."""
        raise NotImplementedError

    def on_host(self, command, env):
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        done = subprocess.run(command, env=env, text=True, errors="replace", timeout=COMMAND_S, **pipes)
        return done.returncode, done.stdout

    def run(self, script):
        status, output = self.execute(script)
        assert status == 0, f"{script}\n{output[-6000:]}"
        return output.strip()

    def succeeds(self, script):
        return self.execute(script)[0] == 0

    def skyseam(self, arguments, user="skyseam"):
        return json.loads(self.run(f"cd /; runuser -u {user} -- skyseam {arguments} --json 2>/dev/null"))

    def problems(self):
        return {each["part"]: each["message"] for each in self.skyseam("status")["problems"]}

    def query(self, folder, sql):
        command = ["python3", "-Ic", QUERY, f"file:{folder}/catalogue.sqlite?mode=ro", sql]
        status, output = self.execute(f"runuser -u skyseam -- {shlex.join(command)}")
        return json.loads(output) if status == 0 else []

    def count(self, folder, table):
        return next((n for (n,) in self.query(folder, f"SELECT count(*) FROM {table}")), 0)

    def show(self, unit, key):
        return self.run(f"systemctl show --value --property={key} {unit}")

    def wait_until_active(self, *units):
        wait_for(units, lambda: all(self.succeeds(f"systemctl is-active {unit}") for unit in units))

    def as_unit(self, unit, script):
        """The exit status and output of a script that has a running unit's user and its view of the files."""
        enter = f"nsenter --mount --target {self.show(unit, 'MainPID')} runuser -u {self.show(unit, 'User')} --"
        return self.execute(f"{enter} sh -c {shlex.quote(script)}")

    def journal(self):
        return self.execute("journalctl --no-pager --lines=80 --unit='skyseam*'")[1]
