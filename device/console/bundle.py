"""A support bundle small enough for the serial line: a ZIP, as base64 with its checksum."""

import base64
import hashlib
import io
import json
import platform
import textwrap
import zipfile
from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

BEGIN, END = "-----BEGIN SKYSEAM BUNDLE-----", "-----END SKYSEAM BUNDLE-----"
BYTES_A_SECOND = 11_520


def bundle_lines(parts: Mapping[str, Any]) -> list[str]:
    """Text goes in as it is, anything else as JSON."""
    system = {"skyseam": version("skyseam"), "python": platform.python_version(), "system": platform.uname()[:5]}
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=9) as archive:
        for name, part in {"system.json": system, **parts}.items():
            archive.writestr(name, part if isinstance(part, str) else json.dumps(part, indent=1))
    data = buffer.getvalue()
    encoded = textwrap.wrap(base64.b64encode(data).decode(), 76)
    size = f"{len(data)} bytes, about {1 + 78 * len(encoded) // BYTES_A_SECOND} s. It includes the unit's position."
    return [size, BEGIN, *encoded, END, f"sha256 {hashlib.sha256(data).hexdigest()}"]
