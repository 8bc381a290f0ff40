"""A folder on another machine, through the rclone program."""

import json
import os
import re
import shutil
import subprocess
import tempfile
import threading
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

from skyseam.base.errors import InputError, SkyseamError
from skyseam.base.text import printable

NOT_FOUND = (3, 4)  # rclone's exit statuses for a folder and for a file
POLL_S = 0.2
_ALWAYS = ("--use-json-log", "--stats=24h", "--stats-log-level=NOTICE", "--ask-password=false")
_PATIENCE = ("--contimeout=30s", "--timeout=2m", "--retries=1", "--low-level-retries=2")
_SSH_URL = re.compile(r"(?:ssh|sftp)://(?:(?P<user>[\w.-]+)@)?(?P<host>[\w.-]+)(?::(?P<port>\d+))?(?P<path>/.*)?")
_SSH = re.compile(r"(?:(?P<user>[\w.-]+)@)?(?P<host>[\w.-]+):(?P<path>(?!//).*)")
_SSH_KEYS = ("id_ed25519", "id_ecdsa", "id_rsa")


class RemoteError(SkyseamError):
    pass


class Entry(NamedTuple):
    size: int
    modified_s: float


def is_remote(place: str) -> bool:
    """As scp and rclone have it: a colon before any slash."""
    return ":" in place.partition("/")[0]


class Remote:
    """`address` is rclone's. `secrets` are kept out of errors. Setting `stop` ends a transfer at once."""

    def __init__(
        self,
        address: str,
        config: Path | None = None,
        kb_s: float | None = None,
        stop: threading.Event | None = None,
        secrets: Iterable[str] = (),
    ) -> None:
        if not (program := shutil.which("rclone")):
            raise RemoteError("a copy to or from another machine needs rclone: sudo apt install rclone")
        self.name, self.transferred_bytes = address, 0
        self._address, self._stop, self._secrets = address, stop, sorted(secrets, key=len, reverse=True)
        self._command = [program, *_ALWAYS, *_PATIENCE]
        self._command += [f"--config={config}"] if config else []
        self._command += [f"--bwlimit={max(round(1000 * kb_s), 1)}B"] if kb_s else []

    @classmethod
    def named_by_user(cls, place: str) -> Self:
        """One of the user's own rclone remotes, or else a host as ssh names it, whose key must already be known."""
        remote = cls(place)
        if place.startswith(":") or f"{place.partition(':')[0]}:" in remote._run("listremotes").splitlines():
            return remote
        if not (found := _SSH_URL.fullmatch(place) or _SSH.fullmatch(place)):
            forms = "USER@HOST:PATH, sftp://USER@HOST:PORT/PATH, or NAME:PATH from `rclone config`"
            raise InputError(f"name a remote folder as {forms}; a local one with a colon in its name, as ./NAME")
        ssh = Path.home() / ".ssh"
        options = {name: value for name, value in found.groupdict().items() if value and name != "path"}
        options["known_hosts_file"] = str(ssh / "known_hosts")
        if not os.environ.get("SSH_AUTH_SOCK") and (keys := [ssh / key for key in _SSH_KEYS if (ssh / key).exists()]):
            options["key_file"] = str(keys[0])
        quoted = ",".join(f"{name}='{value.replace(chr(39), 2 * chr(39))}'" for name, value in options.items())
        remote._address = f":sftp,{quoted}:{(found['path'] or '').removeprefix('~/')}"
        return remote

    @cached_property
    def has_hashes(self) -> bool:
        """Without them, a file is checked by reading it back."""
        return bool(json.loads(self._run("backend", "features", self._at()))["Hashes"])

    def listing(self, subfolder: str = "", recursive: bool = True) -> dict[str, Entry]:
        """Empty if there is no such folder. Only a flat one has times, which can cost a request for each file."""
        options = ("-R", "--no-modtime") if recursive else ()
        printed = self._run("lsjson", "--files-only", "--no-mimetype", *options, self._at(subfolder), allowed=NOT_FOUND)
        files = json.loads(printed) if printed.rstrip().endswith("]") else []
        prefix = f"{subfolder}/" if subfolder else ""
        return {prefix + each["Path"]: Entry(each["Size"], _seconds(each["ModTime"])) for each in files}

    def upload(self, local: Path, paths: Sequence[str], subfolder: str) -> None:
        self._run("copy", "--no-traverse", "--transfers=2", str(local.absolute()), self._at(subfolder), only=paths)

    def download(self, paths: Sequence[str], local: Path, may_grow: bool = False) -> None:
        growing = ("--ignore-size", "--ignore-checksum", "--ignore-times", "--local-no-check-updated")
        self._run("copy", *(growing if may_grow else ()), self._at(), str(local.absolute()), only=paths)

    def matching(self, local: Path, paths: Sequence[str], subfolder: str = "") -> set[str]:
        """Those whose content is the same in both."""
        how = () if self.has_hashes else ("--download",)
        arguments = "check", "--one-way", "--match=-", *how, str(local.absolute()), self._at(subfolder)
        return set(self._run(*arguments, only=paths, allowed=(1, *NOT_FOUND)).splitlines())

    def move_out_of(self, subfolder: str, paths: Sequence[str]) -> None:
        """To the same paths in the folder itself. rclone will not move a whole folder into its own parent."""
        for top in dict.fromkeys(path.partition("/")[0] for path in paths):
            places = self._at(f"{subfolder}/{top}"), self._at(top)
            if under := [path.removeprefix(f"{top}/") for path in paths if path.startswith(f"{top}/")]:
                self._run("move", "--ignore-times", "--no-traverse", *places, only=under)
            else:
                self._run("moveto", "--ignore-times", *places)

    def delete_folder(self, subfolder: str) -> None:
        self._run("purge", self._at(subfolder), allowed=(1, *NOT_FOUND))

    def _at(self, path: str = "") -> str:
        return self._address + ("" if not path or self._address.endswith((":", "/")) else "/") + path

    def _run(self, *arguments: str, only: Sequence[str] | None = None, allowed: Sequence[int] = ()) -> str:
        with tempfile.NamedTemporaryFile("w", encoding="utf-8") as names:
            names.write("".join(f"{path}\n" for path in only or ()))
            names.flush()
            command = [*self._command, *arguments, *([] if only is None else [f"--files-from-raw={names.name}"])]
            status, printed, logged = self._finish(command)
        lines = [_log_line(line) for line in logged.splitlines()]
        self.transferred_bytes += max((line["stats"]["bytes"] for line in lines if "stats" in line), default=0)
        if status and status not in allowed:
            said = [line["msg"] for line in lines if line.get("level") not in ("warning", "notice")]
            cause = said[-1] if said else f"rclone ended with status {status}"
            for secret in self._secrets:
                cause = cause.replace(secret, "***")
            raise RemoteError(f"{self.name}: {printable(cause.strip()[-300:])}")
        return printed

    def _finish(self, command: list[str]) -> tuple[int, str, str]:
        pipe = subprocess.PIPE
        with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe, encoding="utf-8") as process:
            try:
                while not (self._stop and self._stop.is_set()):
                    with suppress(subprocess.TimeoutExpired):
                        printed, logged = process.communicate(timeout=POLL_S)
                        return process.returncode, printed, logged
                raise RemoteError(f"{self.name}: the copy was stopped")
            finally:
                process.kill()


def _log_line(line: str) -> dict[str, Any]:
    """A fatal error is plain text, after the date and time."""
    return dict(json.loads(line)) if line.startswith('{"') else {"msg": re.sub(r"^[\d/]+ [\d:]+ ", "", line)}


def _seconds(text: str) -> float:
    return datetime.fromisoformat(text).timestamp() if text else 0.0
