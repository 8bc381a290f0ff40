"""Debian roots with skyseam installed by `make install`, with the host's own settings for apt and pip."""

import ast
import os
import shutil
import ssl
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from appliance.guest import Guest

CHECKOUT = Path(__file__).parents[2]
CACHE = Path(os.environ.get("APPLIANCE_CACHE", "/var/cache/skyseam-appliance"))
RELEASE = "e3dd819"
CERTIFICATES = "/etc/host-certificates.crt"


class Root(Guest):
    """Its commands run in a chroot, with the host's network."""

    def __init__(self, path):
        self.path = path

    def execute(self, script):
        command = ["chroot", self.path, "/bin/bash", "-ec", script]
        return self.on_host(command, env=_network_settings() | {"PATH": self.PATH, "SYSTEMD_OFFLINE": "1"})

    def write(self, name, text):
        file = self.path / name.lstrip("/")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)

    def install(self, checkout="/root/skyseam"):
        return self.run(f"make -C {checkout} install")

    def add_release(self):
        self.run("mkdir /root/release")
        archive = subprocess.check_output(["git", "-C", CHECKOUT, "archive", RELEASE])
        subprocess.run(["tar", "-x", "-C", self.path / "root/release"], input=archive, check=True)
        self.write("/proc/device-tree/model", "Raspberry Pi")


@contextmanager
def fresh_root(suite, architecture):
    """A copy of the cached root, with this checkout in /root/skyseam. It is deleted afterwards."""
    assert os.geteuid() == 0, "the appliance needs root"
    cached = CACHE / f"{suite}-{architecture}"
    subprocess.run([Path(__file__).with_name("root.sh"), suite, architecture, cached], check=True)
    work = CACHE / f"work-{os.getpid()}-{cached.name}"
    work.mkdir()
    try:
        root = Root(work / "root")
        subprocess.run(["cp", "--archive", "--reflink=auto", cached, root.path], check=True)
        listed = subprocess.check_output(["git", "-C", CHECKOUT, "ls-files", "-co", "--exclude-standard", "-z"])
        for name in map(os.fsdecode, listed.split(b"\0")[:-1]):
            if os.path.lexists(CHECKOUT / name):
                (copy := root.path / "root/skyseam" / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(CHECKOUT / name, copy, follow_symlinks=False)
        root.write("/etc/rpi-issue", "A stand-in for Raspberry Pi OS\n")
        root.write("/usr/lib/systemd/journald.conf.d/40-rpi-volatile-storage.conf", "[Journal]\nStorage=volatile\n")
        root.write("/etc/resolv.conf", Path("/etc/resolv.conf").read_text())
        root.write(CERTIFICATES, Path(_pip_settings().get("cert") or ssl.get_default_verify_paths().cafile).read_text())
        yield root
    finally:
        subprocess.run(["rm", "-rf", "--one-file-system", work], check=True)


def _pip_settings():
    lines = subprocess.check_output([sys.executable, "-m", "pip", "config", "list"], text=True).splitlines()
    pairs = sorted((line.split("=", 1) for line in lines), key=lambda pair: pair[0].startswith(":env:"))
    return {key.rpartition(".")[2]: ast.literal_eval(value) for key, value in pairs}


def _network_settings():
    settings = {k: v for k, v in os.environ.items() if k.lower().endswith("_proxy") or k.startswith("HF_HUB_")}
    pip = _pip_settings()
    for key in ("index-url", "proxy", "trusted-host", "default-timeout"):
        if key in pip:
            settings["PIP_" + key.upper().replace("-", "_")] = pip[key]
    return settings | dict.fromkeys(("PIP_CERT", "SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"), CERTIFICATES)
