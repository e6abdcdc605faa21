"""The ways in which files hold their frames."""

import numpy as np
import pytest
from sim_frames import (
    QUICK,
    SIDE,
    STRIPES,
    carriers,
    record,
    steps,
    stripes,
)


def test_frame_orders(command, rng, scene):
    data = record(rng, scene * stripes(carriers(), steps(rng)))
    plain, turned = command("sim", data, **STRIPES, **QUICK).estimate, data.reshape(3, 3, SIDE, SIDE).swapaxes(0, 1)
    for frames, order in [(turned.reshape(data.shape), "pa"), (turned, "pa"), (turned.swapaxes(0, 1), None)]:
        np.testing.assert_allclose(
            command("sim", frames, **STRIPES, **QUICK, frame_order=order).estimate, plain, rtol=1e-3
        )
    assert "--frame-order" in command.refusal("sim", turned.reshape(data.shape), **STRIPES, **QUICK)
    series = command("sim", np.array([data, 2 * data]), **STRIPES, **QUICK).estimate
    np.testing.assert_allclose(series, [plain, 2 * plain], rtol=1e-3)


def test_a_series_along_the_frames_axis_and_a_mosaic(command, rng, scene):
    data = record(rng, scene * stripes(carriers(), steps(rng)))
    plain = command("sim", data, **STRIPES, **QUICK)
    series = np.array([data, 2 * data]).reshape(2, 3, 3, SIDE, SIDE)
    stacked = [
        (series.reshape(18, SIDE, SIDE), {"frame_order": "tap"}),
        (series.reshape(18, SIDE, SIDE), {"axes": "TYX"}),
        (series.transpose(2, 1, 0, 3, 4).reshape(18, SIDE, SIDE), {"frame_order": "pat"}),
        (series.transpose(1, 0, 2, 3, 4).reshape(18, SIDE, SIDE), {"frame_order": "atp"}),
        (series.transpose(0, 1, 3, 2, 4).reshape(2, 3 * SIDE, 3 * SIDE), {"mosaic": True}),
        (series.transpose(0, 2, 3, 1, 4).reshape(2, 3 * SIDE, 3 * SIDE), {"mosaic": True, "frame_order": "pa"}),
    ]
    for frames, options in stacked:
        result = command("sim", frames, **STRIPES, **QUICK, **options)
        np.testing.assert_allclose(result.estimate, [plain.estimate, 2 * plain.estimate], rtol=1e-3)
    mosaic = stacked[4][0][0]
    calibrated = command("sim", mosaic, mosaic=True, calibration=plain.folder / "calibration.json", **QUICK)
    np.testing.assert_allclose(calibrated.estimate, plain.estimate, rtol=1e-2)
    assert "--mosaic" in command.refusal("sim", mosaic, **STRIPES, **QUICK)
    assert "3 by 3" in command.refusal("sim", mosaic[1:], mosaic=True, **STRIPES, **QUICK)
    assert "--planes" in command.refusal("sim", stacked[0][0], frame_order="tazp", **STRIPES, **QUICK)
    assert "sets of 9" in command.refusal("sim", stacked[0][0][1:], frame_order="tap", **STRIPES, **QUICK)
    assert "slowest" in command.refusal("sim", data, frame_order="tapt", **STRIPES, **QUICK)


@pytest.mark.slow
def test_the_orders_of_a_volume(command, rng, scene):
    """It has 2 planes, 3 angles and 4 phases."""
    patterns = stripes(carriers(), steps(rng, 3, 4))
    data = np.array([record(rng, plane * patterns) for plane in (scene, 0.7 * scene)]).reshape(2, 3, 4, SIDE, SIDE)
    options = QUICK | {"orientations": 3, "phases": 4, "z_step": "150nm", "immersion": "oil", "psf_size": "1,33,33"}
    plain = command("sim", data.reshape(24, SIDE, SIDE), **options).estimate
    assert plain.shape == (2, 2 * SIDE, 2 * SIDE)
    folded = data.transpose(2, 1, 0, 3, 4).reshape(4, 6, SIDE, SIDE)
    np.testing.assert_allclose(command("sim", folded, frame_order="paz", **options).estimate, plain, rtol=1e-3)
    series = np.array([data, 2 * data]).swapaxes(1, 2).reshape(48, SIDE, SIDE)
    result = command("sim", series, frame_order="tazp", planes=2, **options)
    np.testing.assert_allclose(result.estimate, [plain, 2 * plain], rtol=1e-3)
