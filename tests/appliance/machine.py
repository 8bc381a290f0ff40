"""A root booted as a whole emulated machine: a watchdog, a console port, two USB receivers and a USB disk."""

import re
import secrets
import shlex
import socket
import subprocess
import threading
import time
from contextlib import suppress

from appliance.guest import COMMAND_S, Guest, wait_for

from skyseam.drivers.nmea_out import gga, rmc

SHELL_UNIT = """[Unit]
StartLimitIntervalSec=0
[Service]
ExecStart=/bin/sh -c 'exec /bin/bash <>/dev/virtio-ports/shell >&0 2>&0'
Restart=always
RestartSec=2
[Install]
WantedBy=multi-user.target
"""
PORTS = {"outside": 1, "inside": 2}  # on the USB controller


class Line:
    """One of the machine's serial lines. It is always drained, since a full one would stall QEMU."""

    def __init__(self, path):
        self.heard = bytearray()
        self._socket = socket.socket(socket.AF_UNIX)
        wait_for(path, lambda: self._socket.connect_ex(str(path)) == 0, every_s=0.1)
        threading.Thread(target=self._drain, daemon=True).start()

    def _drain(self):
        with self._socket, suppress(OSError):
            while data := self._socket.recv(65536):
                self.heard += data

    def send(self, data):
        self._socket.sendall(data)

    def ask(self, text, pattern, within_s):
        start = len(self.heard)
        self.send(text.encode())
        return wait_for(pattern, lambda: re.search(pattern, self.heard[start:].decode(errors="replace")), within_s, 0.1)


class Machine(Guest):
    def __init__(self, root):
        self._folder, self._root = root.path.parent, root.path
        self.process = None
        self.sent = []  # each RMC sentence of the outside receiver, with the host's time
        root.write("/etc/systemd/system/shell.service", SHELL_UNIT)
        root.run("systemctl enable shell; systemctl mask serial-getty@ttyS0 getty@tty1")
        subprocess.run(["mke2fs", "-qt", "ext4", "-d", root.path, self._folder / "root.img", "4G"], check=True)
        subprocess.run(["mke2fs", "-qt", "ext4", "-L", "data", self._folder / "data.img", "2G"], check=True)

    def boot(self):
        lines = ("kernel", "console", "shell", "monitor", *PORTS)
        (kernel,), (initrd,) = self._root.glob("boot/vmlinuz-*"), self._root.glob("boot/initrd.img-*")
        options = f"""
            -accel tcg -smp 2 -m 2048 -nodefaults -nic none -display none -no-reboot
            -kernel {shlex.quote(str(kernel))} -initrd {shlex.quote(str(initrd))}
            -append 'root=/dev/vda rw console=ttyS0 quiet mitigations=off'
            {" ".join(f"-chardev socket,id={name},path={name},server=on,wait=off" for name in lines)}
            -mon monitor -serial chardev:kernel -serial chardev:console
            -device virtio-serial -device virtserialport,chardev=shell,name=shell
            -drive file=root.img,format=raw,if=virtio -device i6300esb -action watchdog=none -device qemu-xhci
            {" ".join(f"-device usb-serial,chardev={role},port={n},always-plugged=on" for role, n in PORTS.items())}
        """
        self.process = subprocess.Popen(["qemu-system-x86_64", *shlex.split(options)], cwd=self._folder)
        self.lines = {name: Line(self._folder / name) for name in lines}
        self.plug_disk()
        threading.Thread(target=self._send_fixes, args=(self.lines,), daemon=True).start()
        wait_for("the shell", self._shell_answers)

    def cut_power(self):
        """What the guest has not written to its disks is lost. What it has is kept, unlike in a real card's cache."""
        if self.process:
            self.process.kill()
            self.process.wait()

    def monitor(self, command):
        answer = self.lines["monitor"].ask(command + "\n", r"(?s)\r\n(.*)\(qemu\) ", 60)[1]
        assert "Error" not in answer, answer

    def plug_disk(self):
        name = f"data{secrets.token_hex(2)}"
        self.monitor(f"drive_add 0 if=none,id={name},file=data.img,format=raw,file.locking=off")
        self.monitor(f"device_add usb-storage,id=disk,drive={name},port=3")

    def pull_disk(self):
        self.monitor("device_del disk")

    def execute(self, script, within_s=COMMAND_S):
        mark = secrets.token_hex(8)
        line = f"echo {mark}; PATH={self.PATH} bash -ec {shlex.quote(script)} </dev/null; echo {mark} $?\n"
        output, status = self.lines["shell"].ask(line, rf"(?s){mark}\n(.*){mark} (\d+)\n", within_s).groups()
        return int(status), output

    def _shell_answers(self):
        assert self.process.poll() is None, self.lines["kernel"].heard.decode(errors="replace")
        with suppress(AssertionError):
            return self.execute("true", within_s=5)

    def _send_fixes(self, lines):
        with suppress(OSError):
            while True:
                time.sleep(1.05 - time.time() % 1)
                utc_s = int(time.time())
                for role, satellites in (("outside", 12), ("inside", 6)):
                    lines[role].send(rmc(utc_s, 52.04, 8.49, 0.0, 0.0) + gga(utc_s, 52.04, 8.49, 100, satellites, 1))
                self.sent.append((utc_s, rmc(utc_s, 52.04, 8.49, 0.0, 0.0).decode().strip()))
