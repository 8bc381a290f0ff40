"""The support bundle for the serial line: base64 with its checksum."""

import base64
import hashlib
import textwrap

BEGIN, END = "-----BEGIN SKYSEAM BUNDLE-----", "-----END SKYSEAM BUNDLE-----"
BYTES_A_SECOND = 11_520


def bundle_lines(data: bytes) -> list[str]:
    encoded = textwrap.wrap(base64.b64encode(data).decode(), 76)
    size = f"{len(data)} bytes, about {1 + 78 * len(encoded) // BYTES_A_SECOND} s. It includes the unit's position."
    return [size, BEGIN, *encoded, END, f"sha256 {hashlib.sha256(data).hexdigest()}"]
