"""SIM with estimated patterns, on frames from a microscope that is written out here."""

import json

import numpy as np
import pytest
from scipy import ndimage

OPTICS = {"na": 1.4, "wavelength": "520nm", "pixel": "80nm"}
CUTOFF = 2 * 1.4 * 80 / 520
SIDE, MARGIN = 96, 16  # data pixels
PLACES = (np.indices((2 * (SIDE + 2 * MARGIN),) * 2) - 2 * MARGIN - 0.5) / 2
STRIPES = {"orientations": 3, "phases": 3}
QUICK = OPTICS | {"method": "backproject"}
WIENER = OPTICS | {"method": "wiener"}
SMOOTHED = {"method": "map", "prior": "gaussian:gradient:scale=60", "noise": "gaussian:sigma=2", "iterations": 80}


@pytest.fixture
def scene(rng):
    return 300 * ndimage.gaussian_filter(rng.exponential(size=PLACES.shape[1:]) ** 2, 0.8) / 2


def carriers(count=3, share=0.85):
    angles = 0.3 + np.pi * np.arange(count) / count
    return share * CUTOFF * np.column_stack([np.cos(angles), np.sin(angles)])


def fringes(carrier, phase, depth=0.7):
    return depth * np.cos(2 * np.pi * (carrier[0] * PLACES[1] + carrier[1] * PLACES[0]) + phase)


def stripes(waves, phases, depth=0.7):
    return np.array([1 + fringes(k, phase, depth) for k, row in zip(waves, phases, strict=True) for phase in row])


def steps(rng, orientations=3, phases=3):
    even = rng.uniform(0, 6, (orientations, 1)) + 2 * np.pi * np.arange(phases) / max(phases, 3)
    return even + rng.normal(0, 0.2, even.shape)


def record(rng, lit, blur=0.0, halo=0.0):
    frequency = 2 * np.hypot(*np.meshgrid(np.fft.rfftfreq(lit.shape[-1]), np.fft.fftfreq(lit.shape[-1])))
    radius = np.minimum(frequency / CUTOFF, 1)
    loss = np.exp(-2 * (np.pi * blur * frequency) ** 2 - 2 * np.pi * halo * frequency)
    otf = (np.arccos(radius) - radius * np.sqrt(1 - radius**2)) * 2 / np.pi * loss
    return binned(rng, np.fft.irfft2(np.fft.rfft2(lit) * otf))


def inner(image):
    return image[..., 2 * MARGIN : -2 * MARGIN, 2 * MARGIN : -2 * MARGIN]


def binned(rng, images):
    frames = inner(images).reshape(*images.shape[:-2], SIDE, 2, SIDE, 2).mean(axis=(-3, -1))
    return frames + rng.normal(0, 2, frames.shape)


def belled(scene, share=0.85):
    """What the Wiener filter makes of the scene when there is no noise."""
    frequency = 2 * np.hypot(*np.meshgrid(np.fft.rfftfreq(scene.shape[-1]), np.fft.fftfreq(scene.shape[-1])))
    bell = np.cos(np.pi / 2 * np.minimum(frequency / (1 + share) / CUTOFF, 1))
    return inner(np.fft.irfft2(np.fft.rfft2(scene) * bell))


def miss(estimate, truth):
    return np.std(estimate - truth) / truth.std()


def assert_finds(result, waves, phases, depth=0.7, within=0.12):
    """Phases are compared in the middle of the frame. A wave may come out as its opposite."""
    found = result.summary["geometry"]["calibration"]["waves"]
    assert len(found) == len(waves)
    for k, row in zip(waves, phases, strict=True):
        wave, sign = max(
            ((w, s) for w in found for s in (1, -1)), key=lambda c: -np.hypot(*(c[1] * k - c[0]["carrier"]))
        )
        off = sign * np.array(wave["carrier"]) - k
        assert np.hypot(*off) < 3e-4
        angles = sign * np.deg2rad([phase for phase in wave["phases"] if phase is not None]) + np.pi * SIDE * off.sum()
        assert np.abs(np.angle(np.exp(1j * (angles - row)))).max() < within
        assert wave["depth"] == pytest.approx(depth, rel=within)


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
    found = np.array(command("sim", data, **STRIPES, **QUICK).summary["geometry"]["carriers"])
    np.testing.assert_allclose(found * np.sign(np.sum(found * waves, axis=1))[:, None], waves, atol=2e-3)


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


def loss_at_half_the_cutoff(result):
    geometry = result.summary["geometry"]
    return 2 * (np.pi * geometry["blur"] * CUTOFF / 2) ** 2 + np.pi * geometry["halo"] * CUTOFF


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


def test_given_waves_at_a_zoom_that_is_past_the_limit_for_bands(command):
    """An even scene under a narrow PSF gives the patterns' means over each pixel."""
    y, x = np.indices((160, 160))
    patterns = 1 + 0.5 * np.cos(0.1 * x + 0.05 * y + 2 * np.arange(3)[:, None, None])
    frames = 100 * patterns.reshape(3, 8, 20, 8, 20).mean(axis=(2, 4))
    result = command("sim", frames, patterns=patterns, psf=np.ones((1, 1)), **SMOOTHED, status=(0, 3))
    np.testing.assert_allclose(result.estimate, 100, rtol=0.05)
