"""The installer, only ever into a staging root, and the units as systemd reads them."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from system_programs import require_programs

from skyseam.device.cli import skyseam

CHECKOUT = Path(__file__).parents[2]
UNITS = ["skyseam.service", "skyseam-console.service", "skyseam-link.service", "skyseam-web.service"]

# Stands in for the system's Python, so that nothing is downloaded: its venv runs the skyseam under test.
PYTHON = f"""#!/bin/bash
case "$2 $3" in
"-m venv")
    [[ $4 == --system-site-packages ]] && mkdir -p "$5/bin" && cp "$0" "$5/bin/python" ;;
"-m pip")
    echo "$@" > "$(dirname "$0")/../pip.log"
    source=${{@: -1}} && source=${{source%"[link]"}}
    [[ -f $source/device/systemd/skyseam.service && -f $source/device/config.toml ]] || exit 1
    printf '#!%s\\nfrom skyseam.device.cli import main\\nmain()\\n' "$0" > "$(dirname "$0")/skyseam"
    chmod +x "$(dirname "$0")/skyseam" ;;
"-c "*) echo 1.24.2 ;;
*) exec "{sys.executable}" "$@" ;;
esac
"""


def run(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


@pytest.fixture
def root(tmp_path):
    return tmp_path / "staging root"


@pytest.fixture
def installer(root, tmp_path):
    require_programs("systemctl", "systemd-sysusers")
    python = tmp_path / "python"
    python.write_text(PYTHON)
    python.chmod(0o755)

    def call(*arguments, status=0):
        environment = os.environ | {"DESTDIR": str(root), "PYTHON": str(python)}
        done = run(CHECKOUT / "systemd/install.sh", *arguments, env=environment)
        assert done.returncode == status, done.stderr
        return done.stdout

    return call


def test_install_again_and_uninstall_keep_the_config_and_the_data(installer, root):
    installer("remove", status=2)
    assert not root.exists()
    said = installer()
    assert "Staging, so not run: systemctl restart" in said and "raspi-config" not in said
    config = root / "etc/skyseam/config.toml"
    assert config.read_text() == (CHECKOUT / "config.toml").read_text()
    assert re.search(r"constraints-numpy1.txt numpy==1.24.2 .*\[link\]$", (root / "opt/skyseam/pip.log").read_text())
    assert (root / "opt/skyseam/bin/skyseam").read_text().startswith("#!/opt/skyseam/bin/python\n")
    assert {path.name for path in (root / "etc/systemd/system/multi-user.target.wants").iterdir()} == set(UNITS)
    groups = [line.split(":") for line in (root / "etc/group").read_text().splitlines()]
    assert {name for name, *_, members in groups if members == "skyseam"} == {"video", "dialout", "gpio"}
    _, _, uid, *_, shell = re.search("^skyseam:.*", (root / "etc/passwd").read_text(), re.M)[0].split(":")
    assert shell.endswith("nologin") and int(uid) > 0
    assert os.geteuid() != 0 or config.stat().st_uid == config.parent.stat().st_uid == int(uid)
    secrets = root / "etc/skyseam/link.toml"
    _, _, link_uid, link_gid, *_ = re.search("^skyseam-link:.*", (root / "etc/passwd").read_text(), re.M)[0].split(":")
    assert link_uid != uid and ["skyseam", "x", link_gid, ""] in groups
    assert secrets.stat().st_mode & 0o777 == 0o600 and (os.geteuid() != 0 or secrets.stat().st_uid == int(link_uid))

    secrets.write_text("name = 'roof'\n")
    config.write_text("mode = 'flight'\n")
    (root / "var/lib/skyseam/capture.png").write_text("kept")
    (root / "boot/firmware").mkdir(parents=True)
    (root / "boot/firmware/cmdline.txt").write_text("console=serial0,115200 console=tty1\n")
    assert "raspi-config" in installer()
    for _ in range(2):
        installer("uninstall")
    left = {str(path.relative_to(root)) for path in root.rglob("*") if not path.is_dir()}
    kept = {"var/lib/skyseam/capture.png", *(f"etc/skyseam/{n}" for n in ("config.toml", "link.toml", "rclone.conf"))}
    assert {name for name in left if "skyseam" in name} == kept and secrets.read_text() == "name = 'roof'\n"
    assert config.read_text() == "mode = 'flight'\n"


@pytest.fixture
def written(cli, tmp_path):
    program = tmp_path / "100% my env" / "skyseam"
    program.parent.mkdir()
    program.touch(0o755)
    cli("units", "--out", tmp_path / "units", "--program", program)
    return tmp_path / "units"


def settings(unit):
    lines = (CHECKOUT / "systemd" / unit).read_text().splitlines()
    return dict(line.split("=", 1) for line in lines if "=" in line and not line.startswith("#"))


@pytest.mark.parametrize("unit", UNITS)
def test_systemd_accepts_the_unit_and_rates_it_well_confined(written, unit):
    require_programs("systemd-analyze")
    verify = ["systemd-analyze", "verify", "--recursive-errors=no", written / unit]
    assert (done := run(*verify)).returncode == 0, done.stderr
    assert (
        done := run("systemd-analyze", "security", "--offline=true", "--threshold=30", written / unit)
    ).returncode == 0, done.stdout
    (written / unit).write_text((written / unit).read_text().replace("ProtectSystem", "ProtectSistem"))
    assert run(*verify).returncode != 0, "the check cannot fail"


@pytest.mark.parametrize("unit", UNITS)
def test_the_unit_starts_a_real_command_and_hides_no_device(unit):
    unit_settings = settings(unit)
    _, name, *arguments = unit_settings["ExecStart"].split()
    command = skyseam.get_command(None, name)
    command = command.get_command(None, "run") if name == "link" else command
    assert set(arguments[::2]) <= {flag for parameter in command.params for flag in parameter.opts}
    assert unit_settings["User"] == ("skyseam-link" if name == "link" else "skyseam")
    assert unit_settings["Restart"] == "always"
    hiding = {"PrivateDevices", "DeviceAllow", "ProtectClock", "PrivateNetwork", "MemoryDenyWriteExecute"}
    assert hiding & set(unit_settings) == ({"PrivateDevices"} if name == "link" else set())


def test_units_start_this_skyseam_by_default_and_refuse_a_path_that_systemd_would(cli, tmp_path):
    for_the_installer = {"install.sh", "files.txt", "constraints-numpy1.txt"}
    written = {Path(each["file"]).name for each in cli.json("units", "--out", tmp_path)["files"]}
    assert written == {path.name for path in (CHECKOUT / "systemd").iterdir()} - for_the_installer
    assert f"ExecStart={Path(sys.executable).parent}/skyseam run" in (tmp_path / UNITS[0]).read_text().replace('"', "")
    assert "systemd starts no" in cli.error("units", "--out", tmp_path / "other", "--program", "/a\nUser=root")
    assert not (tmp_path / "other").exists()


@pytest.mark.skipif(not shutil.which("node"), reason="the rule is JavaScript, and node is not installed")
@pytest.mark.parametrize(
    ("user", "action", "details", "allowed"),
    [
        ("skyseam", "login1.power-off", {}, True),
        ("skyseam", "systemd1.manage-units", {"unit": "skyseam.service", "verb": "restart"}, True),
        ("skyseam", "systemd1.manage-units", {"unit": "ssh.service", "verb": "restart"}, False),
        ("skyseam", "systemd1.manage-units", {"unit": "skyseam.service", "verb": "set-property"}, False),
        ("skyseam", "login1.reboot-multiple-sessions", {}, True),
        ("skyseam", "login1.reboot-ignore-inhibit", {}, False),
        ("skyseam-link", "login1.reboot", {}, False),
        ("guest", "login1.power-off", {}, False),
    ],
)
def test_the_polkit_rule_grants_three_things_to_one_user(user, action, details, allowed):
    polkit = f"""
        const action = {{id: "org.freedesktop.{action}", lookup: key => ({json.dumps(details)})[key]}};
        const polkit = {{Result: {{YES: "yes"}}, addRule: rule => console.log(rule(action, {{user: "{user}"}}))}};
    """
    answer = run("node", input=polkit + (CHECKOUT / "systemd/50-skyseam.rules").read_text()).stdout
    assert answer == ("yes\n" if allowed else "undefined\n")
