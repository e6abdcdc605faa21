"""Problems of a useful size, with every key learned, and the pairings that are refused."""

import numpy as np
import pytest
from scipy import ndimage


def gaussian(width, length, axes=1):
    line = np.exp(-((np.arange(length) - length // 2) ** 2) / (2 * width**2))
    psf = line if axes == 1 else np.outer(line, line)
    return psf / psf.sum()


def deblur(command, rng, truth, psf, sigma, **options):
    data = ndimage.convolve(truth, psf, mode="wrap") + rng.normal(0, sigma, truth.shape)
    return command("deconv", data + options.pop("added", 0), psf=psf, **{"noise": "gaussian"} | options)


def error(result, truth):
    return np.linalg.norm(result.estimate - truth) / np.linalg.norm(truth)


def learned(result, *keys):
    return [result.summary["priors"][0][key]["mean"] for key in keys]


def spikes(rng, heights):
    truth = np.zeros(600)
    truth[np.arange(20, 580, 20) + rng.integers(-6, 7, 28)] = heights
    return truth


@pytest.mark.parametrize(
    ("law", "options"),
    [("bernoulli-gaussian", {}), ("bernoulli-gaussian", {"positive": True}), ("bernoulli-gamma", {})],
)
def test_blurred_spikes(command, rng, law, options):
    truth = spikes(rng, rng.uniform(4, 12, 28))
    result = deblur(command, rng, truth, gaussian(2.5, 21), 0.02, prior=f"{law}:identity", **options)
    assert error(result, truth) < 0.05
    assert np.array_equal(result.nonzero > 0.5, truth != 0)
    assert learned(result, "rate") == pytest.approx([28 / 600], rel=0.25)


def test_spikes_with_outliers_and_saturation(command, rng):
    truth, outliers = spikes(rng, rng.uniform(4, 12, 28)), -3.0 * (np.arange(600) % 71 == 30)
    options = {"noise": "student", "saturation": 1.7, "prior": "bernoulli-gaussian:identity", "status": (0, 3)}
    result = deblur(command, rng, truth, gaussian(2, 17), 0.02, added=outliers, draws=200, **options)
    assert error(result, truth) < 0.1
    assert result.outliers[outliers != 0].min() > 0.9


def test_levels(command, rng):
    truth = spikes(rng, rng.permutation([-2.0, 5.0] * 14))
    result = deblur(command, rng, truth, gaussian(1.5, 13), 0.02, prior="bernoulli-multinomial:identity")
    assert learned(result, "level1", "level2") == pytest.approx([-2, 5], abs=0.05)
    assert np.array_equal(result.class2 > 0.5, truth == 5)


def test_a_mixture_in_any_units(command, rng):
    truth = 1e6 * np.where(rng.random(500) < 0.3, rng.normal(6, 1, 500), rng.normal(1, 0.3, 500))
    options = {"prior": "gaussian-mixture:identity", "noise": "gaussian:sigma=1e5"}
    result = deblur(command, rng, truth, gaussian(0.6, 5), 1e5, **options)
    assert learned(result, "mean1", "mean2", "scale2", "weight2") == pytest.approx([1e6, 6e6, 1e6, 0.3], rel=0.25)
    np.testing.assert_allclose(result.class1 + result.class2, 1, atol=1e-6)


def test_regions(command, rng):
    truth = 1.0 * (ndimage.gaussian_filter(rng.normal(size=(32, 32)), 3, mode="wrap") > 0)
    options = {"prior": "potts:identity", "positive": True, "draws": 150, "status": (0, 3)}
    result = deblur(command, rng, truth, gaussian(1.2, 7, axes=2), 0.04, **options)
    assert np.mean((result.class2 > 0.5) == truth) > 0.98
    assert learned(result, "mean1", "mean2") == pytest.approx([0, 1], abs=0.03)
    assert result.lower.min() >= 0


def test_contours(command, rng):
    truth = np.repeat([0.0, 4, 1, -3, 3, 0], 40)
    options = {"prior": "contours:gradient", "draws": 400, "status": (0, 3)}
    result = deblur(command, rng, truth, gaussian(1.5, 13), 0.05, **options)
    assert np.array_equal(np.flatnonzero(result.contour1 > 0.5), np.flatnonzero(np.diff(truth)))


def test_threads_do_not_change_the_result(command, rng):
    data, options = rng.normal(size=80), {"psf": gaussian(1, 7), "draws": 20, "warmup": 10, "status": (0, 3)}
    for prior in ("bernoulli-gaussian:identity", "potts:identity"):
        one, two = (command("deconv", data, prior=prior, noise="gaussian", threads=n, **options) for n in (1, 2))
        assert np.array_equal(one.estimate, two.estimate)


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        ({"prior": "potts"}, "as in potts:identity"),
        ({"prior": "potts:gradient"}, "use potts:identity"),
        ({"prior": "potts:identity:classes=2.5"}, "whole number"),
        ({"prior": "potts:identity:classes=7"}, "from 2 to 6"),
        ({"prior": "potts:identity:mean3=1"}, "mean2, scale2"),
        ({"prior": "potts:identity:coupling=learn"}, "give a number"),
        ({"prior": ["potts:identity", "tv"]}, "give it alone"),
        ({"prior": ["tv", "potts:identity"]}, "give it alone"),
        ({"prior": "potts:identity", "method": "map"}, "use sample"),
        ({"prior": "potts:identity", "positive": True, "sampler": "rjpo"}, "leave one out"),
        ({"prior": "contours:gradient:rate=learn"}, "give a number"),
        ({"prior": "contours:gradient-norm"}, "use contours:gradient"),
        ({"prior": "gaussian-mixture:identity:weight1=0.7,weight2=0.7"}, "sum to 1"),
        ({"prior": "bernoulli-gaussian:identity:rate=1.5"}, "give a value from"),
        ({"prior": "bernoulli-gaussian:identity", "bounds": "1,2"}, "widen"),
        ({"prior": "bernoulli-gaussian:identity", "noise": "poisson"}, "use gaussian, camera"),
        ({"prior": "bernoulli-gaussian:identity", "sampler": "hmc"}, "leave out --sampler"),
        ({"prior": "bernoulli-gaussian:identity", "guess": np.ones((8, 8))}, "leave out --guess"),
        ({"prior": "bernoulli-gaussian:wavelet", "positive": True}, "laplace:wavelet"),
        ({"prior": "bernoulli-multinomial:identity:level1=-1", "positive": True}, "outside the bounds"),
        ({"prior": "dirichlet-mixture:identity", "bounds": "0,0.5"}, "leave out the bounds"),
        ({"prior": "laplace:dictionary"}, "--dictionary FILE"),
        ({"prior": "tv", "dictionary": np.eye(64)}, "laplace:dictionary"),
        ({"prior": "laplace:dictionary", "dictionary": np.eye(63)}, "give it 64 rows"),
        ({"prior": "laplace:dictionary", "dictionary": np.ones((8, 8, 2))}, "two axes"),
        ({"prior": "laplace:dictionary", "dictionary": np.full((64, 2), np.nan)}, "NaN"),
        ({"prior": ["tv", "laplace:dictionary"], "dictionary": np.eye(64)}, "give it alone"),
        ({"prior": "laplace:dictionary", "dictionary": np.eye(64), "method": "vb"}, "use sample"),
    ],
)
def test_refusals(command, rng, options, remedy):
    data = rng.uniform(1, 2, (8, 8))
    assert remedy in command.refusal("deconv", data, psf=np.ones((3, 3)), **{"noise": "gaussian"} | options)


def test_a_model_with_too_many_columns_is_refused(command, rng):
    options = {"psf": np.ones((3, 3)), "noise": "gaussian", "prior": "bernoulli-gaussian:dct"}
    assert "gaussian-mixture:dct" in command.refusal("deconv", rng.normal(size=(160, 160)), **options)
