"""The faults of real instruments that are allowed for."""

import json

import numpy as np
import pytest
from scipy import ndimage
from sim_frames import (
    CUTOFF,
    OPTICS,
    PLACES,
    QUICK,
    SIDE,
    SMOOTHED,
    STRIPES,
    WIENER,
    assert_finds,
    belled,
    carriers,
    fringes,
    inner,
    miss,
    record,
    steps,
    stripes,
)


def test_offset_and_flicker(command, rng, scene):
    angles, brightness = steps(rng), rng.uniform(0.85, 1.15, 9)
    data = record(rng, scene * stripes(carriers(), angles)) * brightness[:, None, None] + 500
    data[:, 40, 50] = np.nan
    result = command("sim", data, **STRIPES, **OPTICS, **SMOOTHED, status=(0, 3))
    assert_finds(result, carriers(), angles)
    geometry = result.summary["geometry"]
    assert geometry["offset"] == pytest.approx(500, abs=30)
    assert geometry["brightness"] == pytest.approx(brightness / brightness.mean(), abs=0.02)
    given = command("sim", data, **STRIPES, **OPTICS, **SMOOTHED, offset=500, status=(0, 3))
    assert given.estimate.mean() == pytest.approx(inner(scene).mean() * brightness.mean(), rel=0.01)
    assert np.std(result.estimate - given.estimate) < 0.1 * given.estimate.std()
    assert np.mean(result.estimate - given.estimate) == pytest.approx(500, abs=2)


def loss_at_half_the_cutoff(result):
    geometry = result.summary["geometry"]
    return 2 * (np.pi * geometry["blur"] * CUTOFF / 2) ** 2 + np.pi * geometry["halo"] * CUTOFF


def test_a_halo_is_told_from_a_blur(command, rng, scene, tmp_path):
    data = record(rng, 10 * scene * stripes(carriers(), steps(rng)), halo=0.6)
    result = command("sim", data, **STRIPES, **WIENER)
    assert loss_at_half_the_cutoff(result) == pytest.approx(np.pi * 0.6 * CUTOFF, abs=0.15)
    assert miss(result.estimate, belled(10 * scene)) < 0.3
    again = command("sim", data, calibration=result.folder / "calibration.json", **WIENER)
    assert miss(again.estimate, result.estimate) < 0.03
    stored = json.loads((result.folder / "calibration.json").read_text())
    del stored["halo"]
    (tmp_path / "plain.json").write_text(json.dumps(stored))
    assert command("sim", data, calibration="plain.json", **QUICK).summary["geometry"].get("halo", 0) == 0


def test_fringes_that_bend(command, rng, scene):
    bend, angles = 0.9 * np.cos(PLACES[0] / 16) * np.sin(PLACES[1] / 14), steps(rng)
    results = [
        command("sim", record(rng, scene * stripes(carriers(), bent)), **STRIPES, **WIENER)
        for bent in (angles, np.add.outer(angles, bend))
    ]
    assert "bends" not in results[0].summary["geometry"]
    assert results[1].summary["geometry"]["bends"] == pytest.approx([np.rad2deg(inner(bend).std())] * 3, rel=0.3)
    assert results[1].summary["geometry"]["depths"] == pytest.approx([0.7] * 3, abs=0.05)
    assert miss(results[1].estimate, results[0].estimate) < 0.2


def test_stray_fringes_leave_no_stripes(command, rng):
    scene = 300 + 100 * ndimage.gaussian_filter(rng.normal(size=PLACES.shape[1:]), 1)
    angles = steps(rng)
    patterns, strays = stripes(carriers(), angles), stripes([[0.11, -0.07]] * 3, angles, 0.03) - 1
    clean, data = record(rng, scene * patterns), record(rng, scene * (patterns + strays))
    results = [
        command("sim", d, **STRIPES, **WIENER, as_recorded=r) for d, r in [(clean, None), (data, None), (data, True)]
    ]
    errors = [miss(result.estimate, belled(scene)) for result in results]
    assert results[1].summary["geometry"]["stray"] == pytest.approx(0.03, rel=0.25)
    assert errors[1] < 1.1 * errors[0] < 0.8 * errors[2]


@pytest.mark.parametrize(("depth", "reach"), [(0.6, 100), (0.15, 18)])
def test_a_grating_in_the_sample_is_not_taken_for_stray_fringes(command, rng, scene, depth, reach):
    """Its period is past the cut-off. It is either strong, or faint and in a part of the frame."""
    grating = fringes(1.4 * carriers()[0], 0, depth) * (np.hypot(*(PLACES - SIDE / 2)) < reach)
    scene = (300 + scene / 10) * (1 + grating)
    result = command("sim", record(rng, scene * stripes(carriers(), steps(rng))), **STRIPES, **WIENER)
    assert "stray" not in result.summary["geometry"]
    shown = [np.sum((image - image.mean()) * inner(grating)) for image in (result.estimate, belled(scene))]
    assert shown[0] > 0.7 * shown[1] > 0


def test_a_lens_that_is_not_perfect_and_orientations_that_differ(command, rng, scene):
    angles = steps(rng)
    uneven = np.repeat([1 + 0.2 * np.sin(PLACES[0] / 9 + shift) for shift in (0, 2.1, 4.2)], 3, axis=0)
    data = record(rng, scene * stripes(carriers(), angles) * uneven, blur=0.6)
    result = command("sim", data, **STRIPES, **OPTICS, **SMOOTHED, status=(0, 3), no_report=False)
    assert_finds(result, carriers(), angles, within=0.15)
    assert loss_at_half_the_cutoff(result) == pytest.approx(2 * (np.pi * 0.6 * CUTOFF / 2) ** 2, abs=0.12)
    assert result.summary["geometry"]["mismatch"] > 5
    assert result.summary["fit"]["rms"] < 3


def test_a_drifting_background_leaves_no_stripes(command, rng):
    scene = 100 + 300 * ndimage.gaussian_filter(rng.normal(size=PLACES.shape[1:]), 2)
    data = record(rng, scene * stripes(carriers(), steps(rng)))
    drift = np.multiply.outer([4, 0, -4] * 3, np.cos(2 * np.pi * np.arange(SIDE) / SIDE))[:, None]
    steady, drifting = (command("sim", d, **STRIPES, **OPTICS, **SMOOTHED, status=(0, 3)) for d in (data, data + drift))
    assert drifting.summary["geometry"]["drift"] > 0.01
    assert np.std((drifting.estimate - steady.estimate)[24:-24, 24:-24]) < 3
