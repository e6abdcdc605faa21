"""The verdict on the fit: quiet under the right model, and naming each fault."""

import numpy as np
import pytest
from scipy import stats
from scipy.ndimage import convolve, gaussian_filter

SIDE = 96
SHORT = {"draws": 30, "warmup": 30, "status": (0, 3)}


@pytest.fixture
def fit(command, bell):
    def run(data, **options):
        defaults = {"psf": bell(), "boundary": "periodic", "prior": "gaussian:gradient", "noise": "gaussian"}
        return command("deconv", data, no_report=False, **(defaults | SHORT | options))

    return run


@pytest.fixture
def clean(command, bell):
    return command("simulate", "shapes", size=f"{SIDE},{SIDE}", psf=bell(), boundary="periodic").data.astype(float)


def kinds(result):
    fit = result.summary["fit"]
    assert (fit["verdict"] == "poor") == bool(fit["findings"])
    return [finding["kind"] for finding in fit["findings"]]


def test_numbers_match_numpy_without_missing_and_saturated_data(fit, clean, bell, rng):
    variance = rng.uniform(1, 9, clean.shape)
    data = np.minimum(clean + rng.normal(0, np.sqrt(variance)), 80).astype(np.float32)
    data[rng.random(data.shape) < 0.1] = np.nan
    result = fit(data, variance=variance, saturation=80)
    sigma = result.summary["noise"]["sigma"]["mean"]
    scores = (data - convolve(result.estimate, bell(), mode="wrap")) / (sigma * np.sqrt(variance))
    scores[data >= 80] = np.nan
    products = [np.nanmean(scores[1:] * scores[:-1]), np.nanmean(scores[:, 1:] * scores[:, :-1])]
    found = result.summary["fit"]
    assert found["count"] == np.isfinite(scores).sum()
    assert found["rms"] == pytest.approx(np.sqrt(np.nanmean(scores**2)), rel=1e-3)
    assert found["largest"] == pytest.approx(np.nanmax(abs(scores)), rel=1e-3)
    assert found["correlation"] == pytest.approx(max(products) / np.nanmean(scores**2), abs=2e-3)
    assert found["verdict"] == "good"


@pytest.mark.parametrize(
    "noise, law",
    [("student:shape=3,sigma=2", stats.t(3)), ("cauchy:sigma=2", stats.cauchy()), ("laplace:sigma=2", stats.laplace())],
)
def test_other_laws_give_normal_scores(fit, clean, bell, rng, noise, law):
    data = clean + 2 * law.rvs(clean.shape, random_state=rng)
    result = fit(data, noise=noise, prior="gaussian:gradient:scale=20")
    residual = data - convolve(result.estimate, bell(), mode="wrap")
    scores = stats.norm.isf(law.sf(abs(residual) / 2))
    assert result.summary["fit"]["rms"] == pytest.approx(np.sqrt(np.mean(scores**2)), rel=5e-3)
    assert result.summary["fit"]["largest"] == pytest.approx(scores.max(), rel=1e-2)
    assert result.summary["fit"]["verdict"] == "good"


@pytest.mark.parametrize("sigma", [0.1, 2, 20])
@pytest.mark.parametrize("prior", ["gaussian:gradient", "tv"])
def test_right_gaussian_noise_fits(fit, clean, rng, sigma, prior):
    assert fit(clean + rng.normal(0, sigma, clean.shape), prior=prior).summary["fit"]["verdict"] == "good"


@pytest.mark.parametrize("gain", [1, 20])
def test_right_poisson_noise_fits(fit, clean, rng, gain):
    result = fit(gain * rng.poisson(clean / gain), noise=f"poisson:gain={gain}")
    assert result.summary["fit"]["verdict"] == "good"
    assert result.summary["fit"]["rms"] == pytest.approx(0.95, abs=0.07)


@pytest.mark.parametrize("length", [40, 4000])
@pytest.mark.parametrize("kernel", [[1, 2, 1], [-1, 3, -1]])
def test_no_false_alarm_in_many_draws_from_the_model(fit, rng, length, kernel):
    """A sharpening kernel leaves positively correlated residuals, which is no fault."""
    kernel = np.divide(kernel, sum(kernel))
    data = convolve(rng.normal(size=(100, length)), kernel[None], mode="wrap") + rng.normal(size=(100, length))
    result = fit(data, psf=kernel, prior="gaussian:identity:scale=1", noise="gaussian:sigma=1")
    fits = [plane["fit"] for plane in result.summary["planes"]]
    assert not any(one["findings"] for one in fits)
    assert np.sign(np.mean([one["correlation"] for one in fits])) == -np.sign(kernel[0])


def test_sigma_too_small(fit, clean, rng):
    assert kinds(fit(clean + rng.normal(0, 2, clean.shape), noise="gaussian:sigma=1.4")) == ["too_large"]


def test_gain_too_small(fit, clean, rng):
    assert kinds(fit(3 * rng.poisson(clean), noise="poisson")) == ["too_large"]


def test_psf_too_wide(fit, clean, bell, rng):
    assert "structure" in kinds(fit(clean + rng.normal(0, 1, clean.shape), psf=bell(4, side=31)))


def test_prior_too_strong(fit, clean, rng):
    assert kinds(fit(clean + rng.normal(0, 2, clean.shape), prior="gaussian:gradient:scale=1")) == ["structure"]


@pytest.mark.parametrize("count", [1, 40])
def test_outliers(fit, clean, rng, count):
    data = clean + rng.normal(0, 2, clean.shape)
    data.flat[rng.choice(data.size, count, replace=False)] += 50
    result = fit(data)
    assert kinds(result) == ["outliers"]
    assert result.summary["fit"]["outliers"] == count
    assert kinds(fit(data, noise="student")) == []


def test_shot_noise_taken_as_even(fit, clean, rng):
    assert kinds(fit(rng.poisson(clean))) == ["growing_variance"]


def test_sigma_collapses_on_correlated_noise(fit, bell, rng):
    data = gaussian_filter(rng.normal(size=(SIDE, SIDE)), 0.7, mode="wrap")
    assert kinds(fit(data, psf=bell(0.3))) == ["collapsed"]


def test_few_or_tiny_residuals_are_not_judged(fit, blobs, bell):
    assert fit(blobs(12), psf=bell(rank=1, side=3), noise="gaussian:sigma=1").summary["fit"]["verdict"] == "unknown"
    tiny = fit(blobs(64, 64), noise="gaussian:sigma=10", prior="gaussian:gradient:scale=1000")
    assert tiny.summary["fit"]["verdict"] == "unknown"


def test_the_first_poor_plane_speaks_for_the_run(fit, clean, rng):
    data = clean + rng.normal(size=(3, SIDE, SIDE)) * np.reshape([1, 3, 1], (3, 1, 1))
    summary = fit(data, noise="gaussian:sigma=1").summary
    assert [plane["fit"]["verdict"] for plane in summary["planes"]] == ["good", "poor", "good"]
    assert summary["fit"] == summary["planes"][1]["fit"]
    assert summary["fit"]["plane"] == 1


def test_without_a_report_only_sampling_pays_for_the_fit(command, blobs, bell):
    options = {"psf": bell(), "prior": "gaussian:gradient", "noise": "gaussian"} | SHORT
    sampled = command("deconv", blobs(32, 32), **options)
    assert "fit" in sampled.summary
    assert not (sampled.folder / "report.html").exists()
    assert "fit" not in command("deconv", blobs(32, 32), boundary="periodic", **options).summary
