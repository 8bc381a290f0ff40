"""An upgrade from the last release on Trixie, while it records under real systemd."""

from appliance.container import DATA, assert_every_unit_stays_up, booted, record_simulated
from appliance.guest import PYTHON, wait_for
from appliance.roots import fresh_root


def test_an_upgrade_of_the_running_release_keeps_its_config_and_its_data():
    with fresh_root("trixie", "amd64") as root:
        root.add_release()
        root.install("/root/release")
        # The container has no network, so what the upgrade would download is fetched first.
        root.run("apt-get update; apt-get install --yes --no-install-recommends rclone")
        root.run(f"{PYTHON} -m pip download --dest /root/wheels setuptools '/root/skyseam[link]'")
        with booted(root) as unit:
            record_simulated(unit)
            rows = f"SELECT run, number, utc_s FROM captures WHERE id <= {unit.count(DATA, 'captures')} ORDER BY id"
            captures, config = unit.query(DATA, rows), unit.run("cat /etc/skyseam/config.toml")
            images = unit.run(f"find {DATA}/captures -name '*.png'").splitlines()
            unit.run("PIP_NO_INDEX=1 PIP_FIND_LINKS=/root/wheels make -C /root/skyseam install")
            newest = "SELECT count(*) FROM captures WHERE run = (SELECT max(id) FROM runs) AND run > 1"
            wait_for("new captures", lambda: unit.query(DATA, newest) not in ([], [[0]]))
            assert_every_unit_stays_up(unit)
            assert len(captures) >= 2 and unit.query(DATA, rows) == captures
            assert unit.run("cat /etc/skyseam/config.toml") == config
            assert unit.succeeds("ls " + " ".join(images)) and unit.skyseam(f"verify {DATA}")["sound"]
            assert unit.skyseam(f"export skylines {DATA} --out /var/lib/skyseam/skylines.csv")["wrote"]
