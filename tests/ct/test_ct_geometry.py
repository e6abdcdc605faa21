"""Slices against the discs that were scanned."""

import numpy as np
import pytest
from scans import HOLED, MIXED, ONE, error, sinogram

FAN = (90.0, 120.0)


def fan_text(fan):
    return fan and "{},{}".format(*fan)


@pytest.mark.parametrize(
    ("degrees", "fan", "cells", "centre"),
    [
        (np.arange(180.0), None, 90, 47.3),
        (np.linspace(0, 180, 181), None, 90, 41.8),
        (np.linspace(100, -80, 150, endpoint=False), None, 90, 41.8),
        (np.arange(0.0, 720, 2), None, 90, 44.0),
        (np.arange(233) * 137.508, None, 90, 50.6),
        (np.arange(0.0, 250), None, 90, 44.5),
        (np.arange(0.0, 360), None, 50, 9.4),
        (np.arange(0.0, 360, 1.5), FAN, 120, 62.7),
        (np.arange(300.0, 530), FAN, 120, 57.2),
        (np.arange(0.0, 360), FAN, 70, 55.3),
    ],
    ids="half inclusive backwards two-turns golden uneven offset fan short-fan offset-fan".split(),
)
def test_the_axis_is_found_and_fbp_gives_the_attenuation(command, rng, degrees, fan, cells, centre):
    data = sinogram(HOLED, degrees, cells, centre, 0.8, fan) + rng.normal(0, 0.002, (len(degrees), cells))
    result = command("ct", data, angles=degrees, fan=fan_text(fan), pixel=0.8, voxel=1.1, size=57, method="fbp")
    geometry = result.summary["geometry"]
    assert geometry["centre"] == pytest.approx(centre, abs=0.1)
    assert geometry["axis_score"]["centres"][np.argmin(geometry["axis_score"]["scores"])] == pytest.approx(
        centre, abs=1
    )
    assert error(result.estimate, HOLED, 1.1) < 0.015


def test_an_offset_axis_widens_the_default_field(command):
    result = command("ct", sinogram(HOLED, np.arange(360.0), 44, 8.0), angles="0:360", method="fbp")
    assert result.estimate.shape == (71, 71)
    assert error(result.estimate, HOLED) < 0.015


@pytest.mark.parametrize("degrees", [np.arange(0.0, 180, 15), np.arange(0.0, 100)])
def test_the_centroid_gives_the_axis_without_opposite_views(command, degrees):
    result = command("ct", sinogram(ONE, degrees, centre=35.2) + 0.02, angles=degrees, method="fbp")
    assert result.summary["geometry"]["centre"] == pytest.approx(35.2, abs=0.1)


def test_the_filters_trade_noise_for_sharpness_and_keep_the_level(command, rng):
    data = sinogram(ONE, np.arange(180.0)) + rng.normal(0, 0.05, (180, 80))
    names = "ramp", "shepp-logan", "cosine", "hamming", "hann"
    images = [command("ct", data, angles="0:180", centre=39.5, method="fbp", filter=name).estimate for name in names]
    assert np.all(np.diff([error(image, ONE) for image in images]) < 0)
    assert [image[29:41, 43:55].mean() for image in images] == pytest.approx([0.05] * 5, rel=0.01)


@pytest.mark.parametrize("fan", [None, FAN])
def test_fbp_joins_arcs_that_see_every_line_between_them(command, fan):
    degrees = np.r_[-40:60, 80:180, 200:300].astype(float)
    data = sinogram(ONE, degrees, 120, fan=fan)
    result = command("ct", data, angles=degrees, fan=fan_text(fan), centre=59.5, voxel=1, size=64, method="fbp")
    assert error(result.estimate, ONE, within=22) < 0.015


def test_fbp_bridges_what_was_not_measured(command):
    data = sinogram(HOLED, np.arange(180.0))
    data[::7], data[:, 33] = np.nan, np.nan
    assert error(command("ct", data, angles="0:180", method="fbp").estimate, HOLED) < 0.015


def test_a_slice_smaller_than_the_sample_is_solved_with_a_margin(command):
    result = command("ct", sinogram(HOLED, np.arange(180.0)), angles="0:180", size=24, method="lsq", iterations=25)
    assert result.estimate.shape == (24, 24)
    assert error(result.estimate, HOLED) < 0.04


@pytest.mark.parametrize("options", [{"method": "fbp"}, {"method": "lsq", "iterations": 30}])
def test_a_sample_wider_than_the_detector_leaves_no_bright_rim(command, options):
    result = command("ct", sinogram(HOLED, np.arange(180.0), 42), angles="0:180", **options)
    assert error(result.estimate, HOLED, within=20) < 0.2  # the level inside is not determined


@pytest.mark.slow
def test_error_bars_from_few_views_cover_the_truth(command, rng):
    degrees = np.arange(0.0, 180, 15)
    data = sinogram(ONE, degrees, 32, pixel=1.6) + rng.normal(0, 0.02, (12, 32))
    result = command("ct", data, angles=degrees, pixel=1.6, prior="tv", noise="gaussian", draws=200, status=(0, 3))
    assert error(result.estimate, ONE, 1.6) < 0.04
    inside = np.s_[9:16, 18:25]
    assert np.mean((result.lower[inside] < 0.05) & (result.upper[inside] > 0.05)) > 0.9
    assert result.std[inside].mean() < 0.01


@pytest.mark.slow
@pytest.mark.parametrize(("discs", "last"), [(HOLED, 90), (MIXED, 180)], ids=["one material", "several"])
@pytest.mark.parametrize(("air", "hardening"), [(0, 0), (0.03, 0.2)])
def test_the_response_is_found_only_where_there_is_one(command, rng, discs, last, air, hardening):
    clean = sinogram(discs, np.linspace(0, last, 45, endpoint=False))
    data = air + 2 * clean / (1 + np.sqrt(1 + 4 * hardening * clean)) + rng.normal(0, 0.003, clean.shape)
    result = command("ct", data, angles=f"0:{last}", centre=39.5, method="fbp", response="fit")
    assert result.summary["geometry"]["air"] == pytest.approx(air, rel=0.03)
    assert result.summary["geometry"]["hardening"] == pytest.approx(hardening, rel=0.2)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("discs", "views", "sigma"),
    [
        (ONE, 90, 0),
        (ONE, 12, 0.04),
        ([(0, 0, 26, 0.04), (1, 0, 21, -0.01)], 40, 0.003),
        ([(0, 0, 26, 0.05), (0, 0, 23, -0.01)], 60, 0.03),
    ],
    ids=["round", "noisy", "crust", "thin noisy crust"],
)
def test_what_only_looks_like_hardening_is_left_alone(command, rng, discs, views, sigma):
    data = sinogram(discs, np.arange(views) * 180 / views) + rng.normal(0, sigma, (views, 80))
    assert command("ct", data, angles="0:180", method="fbp", response="fit").summary["geometry"]["hardening"] == 0


@pytest.mark.slow
@pytest.mark.parametrize(("discs", "sigma"), [(HOLED, 0.03), (MIXED, 0.02)], ids=["one material", "several"])
def test_a_beam_of_three_energies_is_straightened_despite_noise(command, rng, discs, sigma):
    clean = sinogram(discs, np.arange(60) * 3.0)
    hardened = -np.log(np.exp(-clean[..., None] * [0.4, 0.9, 2.0]) @ [1 / 6, 4 / 6, 1 / 6])
    linear, square = np.linalg.lstsq(np.c_[hardened.ravel(), hardened.ravel() ** 2], clean.ravel(), rcond=None)[0]
    result = command("ct", hardened + rng.normal(0, sigma, clean.shape), angles="0:180", method="fbp", response="fit")
    assert result.summary["geometry"]["hardening"] == pytest.approx(square / linear, rel=0.25)


@pytest.mark.slow
def test_compare_fits_the_response_too(command):
    data = 0.05 + sinogram(HOLED, np.arange(20) * 9.0, 24, pixel=3.5)
    result = command(
        "compare", data, angles="0:180", prior="gaussian:gradient", draws=5, warmup=3, no_report=None, status=(0, 3)
    )
    assert result.summary["geometry"]["air"] == pytest.approx(0.05, rel=0.05)


def test_a_given_response_is_undone(command):
    clean = sinogram(HOLED, np.arange(180.0))
    data = 0.1 + 2 * clean / (1 + np.sqrt(1 + 1.2 * clean))
    assert error(command("ct", data, angles="0:180", method="fbp", response="0.1,0.3").estimate, HOLED) < 0.015


@pytest.mark.parametrize("fan", [None, FAN])
def test_simulate_scans_a_scene(command, fan):
    axis = (np.arange(4 * 64) - 127.5) / 4
    scene = 0.05 * (np.hypot(axis - 9, -axis[:, None] - 5) < 12).reshape(64, 4, 64, 4).mean(axis=(1, 3))
    options = {"angles": "0:360", "views": 20, "cells": 70, "centre": 30, "pixel": 1.2, "voxel": 1}
    data = command("simulate", np.stack([scene, 2 * scene]), fan=fan_text(fan), **options).data
    expected = sinogram(ONE, np.arange(20) * 18.0, 70, 30, 1.2, fan)
    assert np.std(data - expected[:, None] * [[1], [2]]) < 0.015


@pytest.mark.slow
def test_potts_closes_the_missing_wedge_and_stops_when_its_labels_freeze(command, rng):
    degrees = np.linspace(0, 70, 24)
    data = sinogram(HOLED, degrees, 96, pixel=0.65) + rng.normal(0, 0.01, (24, 96))
    options = {"prior": "potts:identity", "noise": "gaussian", "positive": True, "response": "none", "ess": 40}
    result = command("ct", data, angles=degrees, pixel=0.65, centre=47.5, status=(3,), **options)
    assert error(0.04 * result.class2, HOLED, 0.65) < 0.05
    assert "different labels" in result.summary["advice"]
    assert result.summary["warmup"] + result.summary["draws"] < 500
