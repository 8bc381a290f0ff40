"""The installer on arm64 Bookworm, under user-mode emulation: the wheels exist, and they run together."""

from appliance.guest import PYTHON
from appliance.roots import fresh_root


def test_it_installs_and_runs_on_arm64():
    with fresh_root("bookworm", "arm64") as root:
        said = root.install()
        assert "looking at multiple versions" not in said and root.run("uname -m") == "aarch64"
        root.run(f"rclone version; {PYTHON} -c 'import apprise, cv2, onnxruntime, paho.mqtt, scipy.optimize'")
        root.run("cd /tmp; skyseam demo --hours 1 --out demo; skyseam verify demo/station")
