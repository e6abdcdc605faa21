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


def record(rng, lit, blur=0.0):
    frequency = 2 * np.hypot(*np.meshgrid(np.fft.rfftfreq(lit.shape[-1]), np.fft.fftfreq(lit.shape[-1])))
    radius = np.minimum(frequency / CUTOFF, 1)
    otf = (
        (np.arccos(radius) - radius * np.sqrt(1 - radius**2)) * 2 / np.pi * np.exp(-2 * (np.pi * blur * frequency) ** 2)
    )
    return binned(rng, np.fft.irfft2(np.fft.rfft2(lit) * otf))


def inner(image):
    return image[..., 2 * MARGIN : -2 * MARGIN, 2 * MARGIN : -2 * MARGIN]


def binned(rng, images):
    frames = inner(images).reshape(*images.shape[:-2], SIDE, 2, SIDE, 2).mean(axis=(-3, -1))
    return frames + rng.normal(0, 2, frames.shape)


def assert_finds(result, waves, phases, depth=0.7, within=0.12):
    """Phases are compared in the middle of the frame. A wave may come out as its opposite."""
    found = result.summary["geometry"]["calibration"]["waves"]
    assert len(found) == len(waves)
    for k, row in zip(waves, phases, strict=True):
        wave, sign = max(
            ((w, s) for w in found for s in (1, -1)), key=lambda c: -np.hypot(*(c[1] * k - c[0]["carrier"]))
        )
        miss = sign * np.array(wave["carrier"]) - k
        assert np.hypot(*miss) < 3e-4
        angles = sign * np.deg2rad([phase for phase in wave["phases"] if phase is not None]) + np.pi * SIDE * miss.sum()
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


def test_a_lens_that_is_not_perfect_and_orientations_that_differ(command, rng, scene):
    angles = steps(rng)
    uneven = np.repeat([1 + 0.2 * np.sin(PLACES[0] / 9 + shift) for shift in (0, 2.1, 4.2)], 3, axis=0)
    data = record(rng, scene * stripes(carriers(), angles) * uneven, blur=0.6)
    result = command("sim", data, **STRIPES, **OPTICS, **SMOOTHED, status=(0, 3), no_report=False)
    assert_finds(result, carriers(), angles, within=0.15)
    assert result.summary["geometry"]["blur"] == pytest.approx(0.6, abs=0.1)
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
    assert np.std(result.estimate - inner(truth[3:-3])) < 0.8 * np.std(widefield - inner(truth[3:-3]))
