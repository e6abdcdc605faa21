"""Tiles against the untiled result, and predicted memory against the measured peak."""

import subprocess
import sys

import dense
import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from stopping import PSF, assert_same_results, blocks, ends_in_nan, summary_of, until_in_time

GAUSSIAN = {"prior": "gaussian:gradient", "noise": "gaussian"}


def texture(shape, rng):
    scene = gaussian_filter(rng.normal(size=shape), 1.5)
    return 100 + 30 * scene / scene.std()


def observed(scene, rng):
    return gaussian_filter(scene, 1, radius=2) + rng.normal(size=scene.shape)


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


@pytest.mark.parametrize(
    ("shape", "tile"), [((1000,), 150), ((2, 130, 171), 70), pytest.param((70, 20, 75), 60, marks=pytest.mark.slow)]
)
def test_tiles_give_the_whole_planes_mode(command, rng, shape, tile):
    """The third is a stack, cut along its first and last axes."""
    data = observed(texture(shape, rng), rng)
    psf = dense.bell((5,) * (2 if shape[0] == 2 else len(shape)), 1)
    options = {
        "psf": psf,
        "method": "map",
        "prior": "gaussian:gradient:scale=15",
        "noise": "gaussian:sigma=1",
        "tolerance": 1e-6,
    }
    options |= {
        "mask": rng.random(shape) > 0.02,
        "variance": rng.uniform(0.5, 2, shape[-psf.ndim :]),
        "guess": data / 2,
    }
    whole, tiled = command("deconv", data, **options), command("deconv", data, tile=tile, **options)
    assert np.prod(tiled.summary["tiles"]["count"]) > 3
    assert "tiles" in tiled.summary["approximate"]
    inner = (..., *[slice(9, -9)] * psf.ndim)
    assert abs(tiled.estimate - whole.estimate)[inner].max() < 0.05


@pytest.mark.parametrize(
    "options", [{"method": "wiener"}, {"method": "rl"}, {"method": "map", "tune": "gcv", **GAUSSIAN}]
)
def test_filters_share_what_they_learn(command, rng, options):
    data = observed(texture((120, 130), rng) * np.linspace(0.3, 1, 130), rng)
    whole, tiled = (command("deconv", data, psf=PSF, tile=tile, **options).estimate for tile in (None, 80))
    assert abs(tiled - whole)[4:-4, 4:-4].max() < 0.1 * rms(whole - data)


@pytest.mark.slow
def test_sampled_tiles_are_within_monte_carlo_error(command, rng):
    """`auto` chooses for a scene that is calm on one side, with noise that grows with the signal."""
    scene = 120 + (texture((72, 130), rng) - 100) * np.linspace(0.1, 1.2, 130) + np.linspace(-90, 90, 72)[:, None]
    data = rng.poisson(4 * gaussian_filter(np.maximum(scene, 1), 1, radius=2)) / 4
    options = {"psf": PSF, "draws": 60, "status": (0, 3)}
    whole, other = (command("deconv", data, **options, **seed) for seed in ({}, {"seed": 77}))
    tiled = command("deconv", data, tile=90, no_report=False, **options)
    assert tiled.summary["chosen"] == whole.summary["chosen"]
    assert tiled.summary["chosen"]["noise"]["grows_with_signal"]
    chance, found = ((result.estimate - whole.estimate) / whole.std for result in (other, tiled))
    assert rms(found) < 1.2 * rms(chance)
    assert rms(found[:, 55:75]) < 1.3 * rms(chance)
    np.testing.assert_allclose(np.median(tiled.std / whole.std, axis=0), 1, atol=0.1)
    assert '"estimate"' in (tiled.folder / "report.html").read_text()


def test_a_survey_stands_for_an_uneven_plane(command, rng):
    """Its patches cover a small part of it, and the contrast varies tenfold."""
    data = observed(100 + (texture((400, 400), rng) - 100) * np.geomspace(0.2, 2, 400), rng)
    options = {"psf": PSF, "method": "em", **GAUSSIAN}
    whole, tiled = command("deconv", data, **options).summary, command("deconv", data, memory="36M", **options).summary
    assert np.prod(tiled["tiles"]["survey"]) < data.size / 6
    assert tiled["priors"][0]["scale"]["mean"] == pytest.approx(whole["priors"][0]["scale"]["mean"], rel=0.1)
    assert tiled["noise"]["sigma"]["mean"] == pytest.approx(whole["noise"]["sigma"]["mean"], rel=0.05)


@pytest.mark.parametrize(
    "options", [{"method": "em", **GAUSSIAN}, pytest.param({"method": "em"}, marks=pytest.mark.slow)]
)
def test_empty_tiles(command, rng, options):
    data = observed(texture((40, 300), rng), rng)
    data[:, :80], data[:, -80:] = np.nan, 0
    result = command("deconv", data, psf=PSF, tile=64, status=(0, 3), **options)
    assert np.isnan(result.estimate[:, :20]).all()
    assert np.isfinite(result.estimate[:, 80:]).all()
    assert abs(result.estimate[:, -20:]).max() < 0.1
    assert any("no measured data" in note for note in result.summary["notes"])


@pytest.mark.slow
def test_tiles_are_resumed_with_the_plan_that_they_had(command):
    data = blocks((60, 200))
    options = {"psf": PSF, "prior": "tv", "noise": "gaussian", "draws": 20, "warmup": 12}
    whole = command("deconv", data, memory="35M", status=(3,), **options)
    words = command.words("deconv", data, output="out", memory="35M", **options)
    until_in_time(lambda: ends_in_nan(words, "out/checkpoint/1.result"))
    so_far = np.load("out/estimate.npy")
    np.testing.assert_array_equal(so_far[:, :10], whole.estimate[:, :10])
    command("deconv", data, output="out", resume=True, status=(3,), **options)
    assert_same_results(whole.folder, "out")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"tile": 16}, "too small"),
        ({"tile": 64, "boundary": "periodic"}, "--boundary"),
        ({"tile": 64, "method": "lsq"}, "lsq"),
        ({"tile": 64, "prior": "laplace:dct"}, "dct"),
        ({"memory": "1M"}, "raise --memory"),
        ({"memory": "35M", "save_draws": True}, "--save-draws"),
    ],
)
def test_what_can_not_be_tiled(command, options, cause):
    assert cause in command.refusal("deconv", blocks((100, 100)), psf=PSF, **options)


def peak_bytes(words):
    """A child's peak starts at its parent's, so a small interpreter stands between."""
    script = "import os, sys; print(os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)[2].ru_maxrss)"
    done = subprocess.run([sys.executable, "-S", "-c", script, *words], capture_output=True, check=True)
    return 1024 * int(done.stdout)


BRIEF = {"warmup": 2, "draws": 2, "cg_steps": 2, "noise": "gaussian"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ((500, 500), BRIEF | {"prior": "tv", "chains": 3, "positive": True}),
        ((34, 72, 72), BRIEF | {"prior": "heavy:edges", "noise": "student"}),
        ((500, 500), {"method": "vb", "prior": "heavy:edges", "noise": "gaussian", "iterations": 1, "draws": 2}),
        ((500, 500), {"method": "map", "iterations": 1}),
        ((400, 400), {"method": "vb", "iterations": 1, "draws": 2, "threads": 2}),
        ((1000, 1000), {"method": "rl", "iterations": 2, "no_report": False}),
        ((1000, 1000), BRIEF | {"prior": "tv", "memory": "150M"}),
    ],
)
def test_memory_is_predicted(command, rng, shape, options):
    if b"__asan_init" in command.program.read_bytes():
        pytest.skip("the sanitizer takes memory of its own")
    data = observed(texture(shape, rng), rng).astype(np.float32)
    peak = peak_bytes(command.words("deconv", data, psf=dense.bell((5,) * len(shape), 1), output="out", **options))
    predicted = summary_of("out")["predicted_bytes"]
    assert predicted / 2 < peak < predicted <= (150e6 if "memory" in options else np.inf)


def test_threads_that_take_whole_planes_change_no_bit(command, rng):
    traces = observed(texture((135, 32), rng), rng)
    traces[3] = 0
    options = {"psf": dense.bell((5,), 1), "method": "map", "prior": "tv:scale=9", "noise": "gaussian:sigma=1"}
    one, two = (command("deconv", traces, threads=threads, **options).folder for threads in (1, 2))
    assert_same_results(one, two)
    traces[[130, 131], 5] = np.inf
    assert "plane 130" in command.refusal("deconv", traces, threads=2, **options)
