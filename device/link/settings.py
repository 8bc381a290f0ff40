"""The link's own file. Its secrets are kept out of the config, which is copied into catalogues, reports and bundles."""

import re
import socket
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated
from urllib.parse import unquote

import msgspec
from msgspec import Meta, Struct, field

from skyseam.base.errors import InputError, describe
from skyseam.base.messages import streamed
from skyseam.base.text import printable
from skyseam.device.config.locate import parse_toml, read_config_text
from skyseam.device.link.offsite import OffsiteSettings
from skyseam.device.link.private import SHORTEST_SECRET, require_private

SYSTEM_SETTINGS = Path("/etc/skyseam/link.toml")


class Section(Struct, frozen=True, forbid_unknown_fields=True):
    def __repr__(self) -> str:
        return f"<{type(self).__name__}>"


class Alerts(Section, frozen=True):
    urls: Annotated[tuple[str, ...], Meta(max_length=20)] = ()
    disk_days: Annotated[float, Meta(ge=0)] = 7
    summary_hour_utc: Annotated[int, Meta(ge=0, le=23)] | None = None
    summary_picture: bool = False
    heartbeat_url: Annotated[str, Meta(pattern=r"^https?://\S+$")] | None = None


class Mqtt(Section, frozen=True):
    url: Annotated[str, Meta(pattern=r"^mqtts?://([^/?#\s]*@)?(\[[\da-fA-F:]+\]|[\w.-]+)(:\d{1,5})?/?$")] | None = None
    ca_file: str | None = None
    messages: tuple[str, ...] = ("capture", "event")
    discovery_prefix: Annotated[str, Meta(pattern=r"^[\w/-]*$")] = "homeassistant"

    def __post_init__(self) -> None:
        if not set(self.messages) <= streamed().keys():
            raise ValueError(f"messages should be among {', '.join(sorted(streamed()))}")


class Copy(Section, frozen=True):
    remote: Annotated[str, Meta(pattern=r"^[\w .-]+:")] | None = None
    rclone_config: str = "/etc/skyseam/rclone.conf"
    kb_s: Annotated[float, Meta(gt=0)] | None = None
    mb_a_day: Annotated[float, Meta(gt=0)] | None = None

    def offsite(self, state: Path) -> OffsiteSettings | None:
        return (
            OffsiteSettings(self.remote, Path(self.rclone_config), state, self.kb_s, self.mb_a_day)
            if self.remote
            else None
        )


class Settings(Section, frozen=True):
    name: Annotated[str, Meta(pattern=r"^[A-Za-z0-9_-]{1,64}$")] = field(
        default_factory=lambda: socket.gethostname().partition(".")[0]
    )
    alerts: Alerts = Alerts()
    mqtt: Mqtt = Mqtt()
    copy: Copy = Copy()

    def explain(self, failure: BaseException | str) -> str:
        """What went wrong, safe for a log: libraries quote the URLs that they were given."""
        text = failure if isinstance(failure, str) else describe(failure)
        for secret in sorted(set(self._secrets()), key=len, reverse=True):
            text = re.sub(re.escape(secret), "***", text, flags=re.IGNORECASE)
        return printable(text[:300])

    def _secrets(self) -> Iterator[str]:
        """Every piece of a URL, since services put tokens even where the host belongs."""
        for url in filter(None, (*self.alerts.urls, self.alerts.heartbeat_url, self.mqtt.url)):
            rest = url.partition("://")[2] or url
            for piece in re.split(r"[/:@?&=#]", rest):
                yield from (each for each in (piece, unquote(piece)) if len(each) >= SHORTEST_SECRET)


def load_settings(path: Path, data: Path) -> Settings:
    if path.resolve().is_relative_to(data.resolve()):
        raise InputError(f"{path} holds passwords, and would be copied with the data. Keep it outside {data}")
    require_private(path)
    try:
        return msgspec.convert(parse_toml(read_config_text(path), path), Settings)
    except msgspec.ValidationError as error:  # which names the key, and never its value
        raise InputError(f"{path} is not valid: {str(error).replace('$.', '')}") from None
