"""Finding the carriers, phases and depths of each scheme."""

import json

import numpy as np
import pytest
from sim_frames import (
    PLACES,
    QUICK,
    SIDE,
    STRIPES,
    assert_finds,
    carriers,
    fringes,
    record,
    steps,
    stripes,
)


def assert_near_carriers(result, waves, within):
    found = np.array(result.summary["geometry"]["carriers"])
    np.testing.assert_allclose(found * np.sign(np.sum(found * waves, axis=1))[:, None], waves, atol=within)


@pytest.mark.parametrize(
    ("count", "phases", "share"), [(3, 3, 0.85), (3, 3, 1.2), (1, 3, 0.7), (2, 5, 0.5), (4, 2, 0.8)]
)
def test_stripes(command, rng, scene, count, phases, share):
    waves, angles = carriers(count, share), steps(rng, count, phases)
    result = command("sim", record(rng, scene * stripes(waves, angles)), orientations=count, phases=phases, **QUICK)
    assert_finds(result, waves, angles)
    assert result.estimate.shape == (2 * SIDE,) * 2
    assert result.summary["notes"] == []


@pytest.mark.parametrize("share", [0.8, 0.81, 0.82])
def test_a_ring_does_not_lead_to_a_neighbouring_peak(command, rng, share):
    """Only its two sides that face along a carrier match, and they make a row of peaks."""
    ring = 20 + 600 * (np.abs(np.hypot(*(PLACES - SIDE / 2)) - 34) < 0.8)
    waves, angles = carriers(3, share), steps(rng)
    result = command("sim", record(rng, ring * stripes(waves, angles)), **STRIPES, **QUICK)
    assert_finds(result, waves, angles, within=0.2)


@pytest.mark.parametrize("corner", [0, 16, 32])
def test_a_small_frame_of_beads(command, rng, corner):
    beads = 20 + 8000 * (rng.random(PLACES.shape[1:]) < 0.012)
    waves = carriers(3, 0.55)
    data = record(rng, beads * stripes(waves, steps(rng)), blur=0.6)[:, corner : corner + 64, corner : corner + 64]
    assert_near_carriers(command("sim", data, **STRIPES, **QUICK), waves, 2e-3)


def test_a_faint_orientation_is_found_beside_the_clear_ones(command, rng, scene):
    """Alone, its peak could be chance."""
    patterns = stripes(carriers(), steps(rng))
    patterns[3:6] = 1 + (patterns[3:6] - 1) / 7
    data = record(rng, scene / 20 * patterns)
    assert_near_carriers(command("sim", data, **STRIPES, **QUICK), carriers(), 2e-3)
    assert "no fringes" in command.refusal("sim", data[3:6], orientations=1, phases=3, **QUICK)


def test_the_smallest_frames_get_the_right_carriers_or_none(command, rng, scene):
    data = record(rng, scene * stripes(carriers(), steps(rng)))
    corners = [(y, x) for y in range(0, 61, 15) for x in range(0, 61, 15)]
    results = [command("sim", data[:, y : y + 32, x : x + 32], **STRIPES, **QUICK, status=(0, 2)) for y, x in corners]
    found = [result for result in results if result.status == 0]
    assert len(found) > 2
    for result in found:
        assert_near_carriers(result, carriers(), 0.5 / 32)


@pytest.mark.parametrize("uniform", [0, 3])
def test_four_frames(command, rng, scene, uniform):
    angles = steps(rng, 3, 1)
    patterns = np.insert(stripes(carriers(), angles), uniform, 1, axis=0)
    assert_finds(command("sim", record(rng, scene * patterns), scheme="four-frame", **QUICK), carriers(), angles)


def test_hexagonal(command, rng, scene):
    angles = rng.uniform(0, 6, (3, 1)) + 2 * np.pi / 7 * np.outer([1, 2, 3], np.arange(7))
    patterns = np.array([1 + sum(fringes(k, a, 0.4) for k, a in zip(carriers(), row, strict=True)) for row in angles.T])
    result = command("sim", record(rng, scene * patterns), scheme="hexagonal", **QUICK)
    assert_finds(result, carriers(), angles, 0.4, 0.15)


def test_refusals(command, rng, scene):
    patterns = stripes(carriers(), steps(rng))
    patterns[3:6] = 1
    data = record(rng, scene * patterns)
    assert "orientation 2 of 3" in command.refusal("sim", data, **STRIPES, **QUICK)
    faint = record(rng, 100 * scene * stripes(carriers(), steps(rng), 0.02))
    assert "too weak" in command.refusal("sim", faint, **STRIPES, **QUICK)
    assert "sets of 15 frames" in command.refusal("sim", data, orientations=3, phases=5, **QUICK)
    assert "--z-step" in command.refusal("sim", np.tile(data, (2, 1, 1)), **STRIPES, **QUICK)
    assert "--na" in command.refusal("sim", data, **STRIPES)
    assert "--orientations" in command.refusal("sim", data, **QUICK)
    assert "too small" in command.refusal("sim", data[:, :20], **STRIPES, **QUICK)


def test_a_calibration_serves_dim_frames_and_follows_a_drift(command, rng, scene, tmp_path):
    angles = steps(rng)
    first = command("sim", record(rng, scene * stripes(carriers(), angles)), **STRIPES, **QUICK)
    path = first.folder / "calibration.json"
    dim = record(rng, scene / 400 * stripes(carriers(), angles))
    assert "no fringes" in command.refusal("sim", dim, **STRIPES, **QUICK)
    assert_finds(command("sim", dim, calibration=path, **QUICK), carriers(), angles)
    drifted = record(rng, scene * stripes(carriers(), angles + 1))
    assert_finds(command("sim", drifted, calibration=path, **QUICK), carriers(), angles + 1)
    assert "same crop" in command.refusal("sim", dim[:, 1:], calibration=path, **QUICK)
    stored = json.loads(path.read_text())
    for change, words in [({"format_version": 2}, "version 2"), ({"phases": 4}, "damaged"), ({"waves": []}, "damaged")]:
        (tmp_path / "changed.json").write_text(json.dumps(stored | change))
        assert words in command.refusal("sim", dim, calibration="changed.json", **QUICK)
