from bench.soak import soak


def test_half_a_day_of_faults_and_power_cuts_loses_no_slot_without_a_reason(tmp_path, monkeypatch):
    monkeypatch.setenv("STATE_DIRECTORY", str(tmp_path / "state"))
    found = soak(tmp_path, slots=144, faults=30, restarts=4, harms=2, seed=3)
    assert found.failures == []
    assert found.outcomes.total() == 144
    assert found.outcomes["stored"] > 100
