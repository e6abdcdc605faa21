"""A structured-illumination microscope, written out to make the tests' frames."""

import numpy as np
import pytest

OPTICS = {"na": 1.4, "wavelength": "520nm", "pixel": "80nm"}
CUTOFF = 2 * 1.4 * 80 / 520
SIDE, MARGIN = 96, 16  # data pixels
PLACES = (np.indices((2 * (SIDE + 2 * MARGIN),) * 2) - 2 * MARGIN - 0.5) / 2
STRIPES = {"orientations": 3, "phases": 3}
QUICK = OPTICS | {"method": "backproject"}
WIENER = OPTICS | {"method": "wiener"}
SMOOTHED = {"method": "map", "prior": "gaussian:gradient:scale=60", "noise": "gaussian:sigma=2", "iterations": 80}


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
