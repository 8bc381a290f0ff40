import time

import cv2
import pytest
from sim_captures import Eye

from skyseam.device.daemon.inputs.camera_workers import TrailWorker
from skyseam.drivers.sim.forward import Pinhole, SimForwardCamera, true_steering_deg
from skyseam.drivers.sim.journeys import Site, route
from skyseam.drivers.sim.rig import Rig
from skyseam.drivers.sim.shapes import EYE_M
from skyseam.drivers.sim.time import SimClock
from skyseam.drivers.sim.world import World
from skyseam.services.files import read_mask
from skyseam.services.trail import View

NOON_S = 1782036000.0


def test_the_forward_camera_steers_once_the_scene_has_answered(encoder):
    journey, clock = route(Site(50.86, -0.08, 50), NOON_S), SimClock(NOON_S, lambda: 0.0)
    camera = SimForwardCamera(World(journey, weather="overcast"), lambda: NOON_S + 10, clock)
    worker = TrailWorker(camera, clock, View(Pinhole().hfov_deg, Pinhole().depression_deg, EYE_M, 4), encoder)
    worker.open()
    steering = worker.look()
    assert steering.steering_deg is None
    give_up_s = time.monotonic() + 60  # the scene is asked in a real thread
    while steering.steering_deg is None and time.monotonic() < give_up_s:
        steering = worker.look()
    assert steering.steering_deg == pytest.approx(true_steering_deg(journey, NOON_S + 10), abs=2)


def test_the_instrument_s_own_image_needs_no_encoder_but_may_use_one(cli, encoder, tmp_path):
    cv2.imwrite(str(tmp_path / "ring.tif"), Eye("uv", World(ground="stones"), Rig()).hdr().log)
    call = ("skyline", tmp_path / "ring.tif", "--projection", "mirror", "--out")
    assert cli.json(*call, tmp_path / "plain")["flags"] == {}
    assert cli.json(*call, tmp_path / "learnt", "--method", "learnt", "--encoder", encoder.parent)["method"] == "learnt"
    plain, learnt = (read_mask(tmp_path / name / "ring.mask.png") for name in ("plain", "learnt"))
    assert (plain == learnt).mean() > 0.99
