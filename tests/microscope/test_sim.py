"""Reconstructions from given and from estimated patterns."""

import numpy as np
import pytest
from scipy import ndimage
from sim_frames import (
    CUTOFF,
    MARGIN,
    OPTICS,
    PLACES,
    SIDE,
    SMOOTHED,
    STRIPES,
    WIENER,
    assert_finds,
    belled,
    binned,
    carriers,
    fringes,
    inner,
    miss,
    record,
    steps,
    stripes,
)


def test_given_patterns_that_are_plane_waves_go_on_past_the_frame(command, rng):
    """So an even scene gives pure fringes up to the edge. With a speck in the patterns they are taken as they are."""
    patterns = inner(stripes(carriers(3, 0.5), steps(rng)) + 0.3 * stripes(2 * carriers(3, 0.4), steps(rng)))
    specked = patterns.copy()
    specked[0, 0, 0] += 0.01
    options = OPTICS | {"zoom": 2, "noise": "gaussian:sigma=1e-3"}
    waves, plain = (
        command("simulate", np.full(patterns.shape[1:], 100.0), patterns=p, **options).data for p in (patterns, specked)
    )
    np.testing.assert_allclose(waves[:, 20:-20, 20:-20], plain[:, 20:-20, 20:-20], atol=0.03)
    y, x = np.indices((SIDE, SIDE)).reshape(2, -1)
    turns = [2 * np.pi * (kx * x + ky * y) for kx, ky in (carriers(3, 0.5)[0], 2 * carriers(3, 0.4)[0])]
    basis = np.transpose([np.ones(len(x)), *np.cos(turns), *np.sin(turns)])
    misses = [basis @ np.linalg.lstsq(basis, frames[0].ravel())[0] - frames[0].ravel() for frames in (waves, plain)]
    assert np.abs(misses[0]).max() < 0.03 and np.abs(misses[1]).max() > 1


def test_given_waves_at_a_zoom_that_is_past_the_limit_for_bands(command):
    """An even scene under a narrow PSF gives the patterns' means over each pixel."""
    y, x = np.indices((160, 160))
    patterns = 1 + 0.5 * np.cos(0.1 * x + 0.05 * y + 2 * np.arange(3)[:, None, None])
    frames = 100 * patterns.reshape(3, 8, 20, 8, 20).mean(axis=(2, 4))
    result = command("sim", frames, patterns=patterns, psf=np.ones((1, 1)), **SMOOTHED, status=(0, 3))
    np.testing.assert_allclose(result.estimate, 100, rtol=0.05)


@pytest.mark.parametrize("scheme", ["stripes", "four-frame"])
def test_wiener_leaves_no_stripes_and_no_ringing_at_the_border(command, rng, scene, scheme):
    """The steps are uneven, a pixel is missing, and the scene is much brighter on one side."""
    scene += 8 * (PLACES[1] + MARGIN)
    four = scheme == "four-frame"
    patterns = stripes(carriers(), steps(rng, 3, 1 if four else 3))
    data = record(rng, scene * (np.insert(patterns, 0, 1, axis=0) if four else patterns))
    data[:, 40, 50] = np.nan
    result = command("sim", data, **({"scheme": scheme} if four else STRIPES), **WIENER, offset=0)
    error = result.estimate - belled(scene)
    widefield = np.kron(np.nan_to_num(data.mean(axis=0), nan=data[:, 40, 49].mean()), np.ones((2, 2)))
    assert error.std() < (0.75 if four else 0.5) * np.std(widefield - belled(scene))
    rim = np.concatenate([error[:6], error[-6:], error.T[:6], error.T[-6:]])
    assert rim.std() < 2 * error.std()
    spectrum = np.abs(np.fft.fft2(error * np.outer(*[np.hanning(2 * SIDE)] * 2), norm="forward"))
    assert all(8 * spectrum[round(ky * SIDE), round(kx * SIDE)] < 0.01 * scene.mean() for kx, ky in carriers())
    assert "classical" in result.summary["approximate"]


def test_wiener_with_a_prior_is_the_mode(command, rng, scene):
    data = record(rng, scene * stripes(carriers(), steps(rng)))
    mode, wiener = (
        command("sim", data, **STRIPES, **OPTICS, **SMOOTHED | {"method": method}, status=(0, 3)).estimate
        for method in ("map", "wiener")
    )
    np.testing.assert_allclose(wiener, mode, atol=1e-3 * mode.max())


@pytest.mark.slow
def test_lines_closer_than_the_diffraction_limit_are_resolved(command, rng, scene):
    """They are 160 nm apart, and the lens passes no period under 186 nm."""
    middle = len(scene) // 2
    scene[middle - 30 : middle + 30, middle - 20 : middle + 20] = 0
    scene[middle - 25 : middle + 25, [middle - 2, middle + 2]] = 1500
    data = record(rng, scene * stripes(carriers(), steps(rng)))
    result = command("sim", data, **STRIPES, **OPTICS, **SMOOTHED, status=(0, 3), no_report=False)
    widefield = data[:, 40:56, 46:51].mean(axis=(0, 1))
    assert not any(widefield[i] < min(widefield[i - 1], widefield[i + 1]) for i in (1, 2, 3))
    left, _, between, _, right = result.estimate[80:112, SIDE - 2 : SIDE + 3].mean(axis=0)
    assert between < 0.5 * min(left, right)
    assert 95 < result.summary["resolution"]["period_nm"] < 130


@pytest.mark.slow
def test_three_beams_in_a_volume(command, rng):
    planes, axial = 8, (1.518 - np.sqrt(1.518**2 - (0.425 * CUTOFF * 488 / 80) ** 2)) / 488
    lens = OPTICS | {"z_step": "150nm", "immersion": "oil", "excitation": "488nm"}
    psf = command("psf", **(lens | {"pixel": "40nm"}), psf_size="7,33,33", format="npy").psf
    truth = np.zeros((planes + 6, *PLACES.shape[1:]))
    truth[4:-4] = 3000 * ndimage.gaussian_filter(rng.exponential(size=truth[4:-4].shape) ** 3 / 6, 0.7)

    def blurred(volume, kernel):
        spectrum = np.fft.rfftn(volume) * np.fft.rfftn(kernel, volume.shape, axes=(0, 1, 2))
        return np.roll(np.fft.irfftn(spectrum), (-3, -16, -16), axis=(0, 1, 2))[3:-3]

    angles, standing = steps(rng, 1, 5)[0], psf * np.cos(2 * np.pi * axial * 150 * np.arange(-3, 4))[:, None, None]
    (k,) = carriers(1)
    frames = [
        blurred(truth * (1 + fringes(k, 2 * a, 0.6)), psf) + blurred(truth * fringes(k / 2, a, 0.6), standing)
        for a in angles
    ]
    data = binned(rng, np.array(frames)).swapaxes(0, 1).reshape(-1, SIDE, SIDE)
    options = SMOOTHED | {"prior": "gaussian:gradient:scale=300", "iterations": 25, "offset": 0, "psf_size": "7,33,33"}
    result = command("sim", data, orientations=1, phases=5, **lens, **options, status=(0, 3))
    assert_finds(result, [k / 2, k], [angles, 2 * angles], 0.6, 0.2)
    widefield = np.kron(data.reshape(planes, 5, SIDE, SIDE).mean(axis=1), np.ones((1, 2, 2)))
    preview = command("sim", data, orientations=1, phases=5, **lens, method="wiener", offset=0, psf_size="7,33,33")
    for estimate, expected in [(result.estimate, inner(truth[3:-3])), (preview.estimate, belled(truth[3:-3]))]:
        assert miss(estimate, expected) < 0.8 * miss(widefield, expected)
