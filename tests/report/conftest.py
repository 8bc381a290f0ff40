import asyncio

import pytest
from recordings import play, record

MARKUP = "</script><img src=x onerror=document.title=1> & {{ 7*7 }} ü"


@pytest.fixture(scope="session")
def markup():
    return MARKUP


@pytest.fixture(scope="session")
def station(tmp_path_factory):
    """Green is dead at 08:10 and 08:15, UV at 08:15 and 08:20, and the daemon is off from 08:47 to 09:02."""
    folder = tmp_path_factory.mktemp("station")
    faults = '[{part="green",kind="vanish",after_s=600,for_s=500},{part="uv",kind="vanish",after_s=900,for_s=500}]'
    record(folder, "2026-06-21T07:59Z", 2880, f"sim.faults={faults}", "sim.size=[320, 240]")
    record(folder, "2026-06-21T09:02Z", 600, f"name='{MARKUP}'", "sim.size=[320, 240]")
    return folder


@pytest.fixture(scope="session")
def flight(tmp_path_factory):
    async def fly(daemon, simulation):
        await asyncio.sleep(200)
        daemon.events.note("console", MARKUP, "mark")
        await asyncio.sleep(230)

    folder = tmp_path_factory.mktemp("flight")
    mounts = "mounts=[{name='port',azimuth_deg=270,depression_deg=30,hfov_deg=60,vfov_deg=40}]"
    play(folder, "2026-06-22T08:00Z", fly, "mode=flight", "sim.fix_interval_s=1", mounts)
    return folder
