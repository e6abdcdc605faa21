"""EM, Laplace, variational Bayes and joint MAP, against dense algebra and the truth."""

import dense
import numpy as np
import pytest
from textbook import blurred, evidence, evidence_peak, rms, scale_of, sigma_of, steps, tall_problem

BANK = dense.filters((45,), "gradient", "none")


@pytest.mark.parametrize("method", ["em", "laplace", "vb"])
def test_gaussian_problems_get_the_evidence_and_its_posterior(command, rng, method):
    matrix, data = tall_problem(rng)
    sigma, scale = evidence_peak(matrix, data, [BANK])
    _, mean, std = evidence(matrix, data, [BANK], sigma, [scale])
    result = command("linear", data, matrix=matrix, method=method, noise="gaussian", prior="gaussian:gradient")
    assert "approximate" in result.summary
    assert (sigma_of(result), scale_of(result)) == pytest.approx((sigma, scale), rel=0.03)
    assert rms((result.estimate - mean) / std) < 0.05
    if method != "em":
        np.testing.assert_allclose(result.std, std, rtol=0.13)
        np.testing.assert_allclose(result.upper - result.lower, 3.92 * result.std, rtol=1e-3)


@pytest.mark.parametrize("boundary", ["periodic", "zero"])
def test_two_scales(command, rng, boundary):
    data, psf, matrix, _ = blurred(rng, (12, 14), boundary)
    banks = [dense.filters(data.shape, name, boundary) for name in ("dx", "dy")]
    options = {"method": "em", "noise": "gaussian", "prior": ["gaussian:dx", "gaussian:dy"]}
    result = command("deconv", data, psf=psf, boundary=boundary, **options)
    found = sigma_of(result), scale_of(result, 0), scale_of(result, 1)
    best = evidence_peak(matrix, data.ravel(), banks)
    scores = [evidence(matrix, data.ravel(), banks, values[0], values[1:])[0] for values in (found, best)]
    assert scores[0] < scores[1] + 0.2


@pytest.mark.parametrize("grouped", [False, True])
def test_variational_bayes_reaches_its_fixed_point(command, rng, grouped):
    data, psf, matrix, _ = blurred(rng, (10, 12), "periodic")
    bank, y = dense.filters(data.shape, "gradient", "periodic"), data.ravel()
    weights, sigma, scale = np.ones(240), 0.3, 1.0
    for _ in range(600):
        covariance = np.linalg.inv(matrix.T @ matrix / sigma**2 + bank.T * weights @ bank / scale**2)
        mean = covariance @ matrix.T @ y / sigma**2
        squares = (bank @ mean) ** 2 + np.sum(bank @ covariance * bank, 1)
        sizes = np.sqrt(squares.reshape(2, -1).sum(0) if grouped else squares)
        scale = sizes.sum() / 119
        sigma = np.sqrt((np.sum((y - matrix @ mean) ** 2) + np.sum(matrix @ covariance * matrix)) / 120)
        weights = np.resize(scale / sizes, 240)
    prior = "tv" if grouped else "laplace:gradient"
    result = command("deconv", data, psf=psf, boundary="periodic", method="vb", noise="gaussian", prior=prior)
    std = np.sqrt(np.diag(covariance))
    assert (sigma_of(result), scale_of(result)) == pytest.approx((sigma, scale), rel=0.04)
    assert rms((result.estimate.ravel() - mean) / std) < 0.08
    assert rms(result.std.ravel() / std - 1) < 0.05


def test_few_draws_give_smooth_error_bars_that_keep_their_steps(command, rng):
    variance = np.where(np.arange(200) % 50 < 25, 0.01, 1) * np.ones((200, 1))
    options = {"noise": "gaussian:sigma=1", "prior": "gaussian:identity:scale=1", "variance": variance}
    result = command("deconv", rng.normal(size=(200, 200)), psf=np.ones((1, 1)), method="vb", **options)
    assert result.summary["draws"] < 16
    assert rms(result.std * np.sqrt(1 + 1 / variance) - 1) < 0.04


@pytest.mark.slow
def test_the_defaults_in_three_dimensions(command, rng):
    truth, psf = steps((12, 20, 24)), dense.bell((5, 5, 5), 1)
    data = dense.blur(truth, psf, "unknown") + rng.normal(0, 0.2, truth.shape)
    result = command("deconv", data, psf=psf, axes="ZYX", method="vb")
    assert rms(result.estimate - truth) < 0.65 * rms(data - truth)
    assert np.mean((result.lower < truth) & (truth < result.upper)) > 0.9


@pytest.mark.parametrize("method", ["vb", "laplace"])
def test_counts_keep_their_bound(command, rng, method):
    truth, psf = 10 * np.maximum(steps((24, 24)) - 3, 0), dense.bell((5, 5), 1)
    data = rng.poisson(dense.blur(truth, psf, "unknown")).astype(float)
    result = command("deconv", data, psf=psf, method=method, noise="poisson", prior="tv")
    assert result.lower.min() == 0
    assert rms(result.estimate - truth) < rms(data - truth)
    assert np.mean((result.lower <= truth) & (truth <= result.upper)) > 0.85


def test_the_scale_of_a_law_that_is_no_mixture(command, rng):
    truth = rng.gamma(4, 2, 3000)
    options = {"method": "em", "noise": "gaussian:sigma=1", "prior": "gamma:identity:shape=4", "boundary": "zero"}
    assert scale_of(command("deconv", truth + rng.normal(size=3000), psf=np.ones(1), **options)) == pytest.approx(
        2, 0.05
    )


def test_a_shape_is_learned(command, rng):
    data = rng.standard_t(3, 4000) + rng.normal(0, 0.05, 4000)
    options = {"method": "em", "noise": "gaussian:sigma=0.05", "prior": "student:identity:shape=learn"}
    prior = command("deconv", data, psf=np.ones(1), boundary="zero", **options).summary["priors"][0]
    assert (prior["scale"]["mean"], prior["shape"]["mean"]) == pytest.approx((1, 3), rel=0.15)


def test_regions_and_draws_keep_the_correlations(command, rng):
    matrix, data = tall_problem(rng)
    covariance = np.linalg.inv(matrix.T @ matrix / 0.09 + BANK.T @ BANK)
    options = {"noise": "gaussian:sigma=0.3", "prior": "gaussian:gradient:scale=1", "save_draws": True, "draws": 400}
    result = command("linear", data, matrix=matrix, method="vb", regions=1.0 * (np.arange(45) < 10), **options)
    assert result.draws.shape == (2, 400, 45)
    assert result.draws[..., :10].sum(-1).std() == pytest.approx(np.sqrt(covariance[:10, :10].sum()), rel=0.1)
    assert len(result.summary["regions"]) == 1


def test_the_joint_mode_where_there_is_one(command, rng):
    matrix, data = tall_problem(rng, sigma=0.03)
    result = command("linear", data, matrix=matrix, method="jmap", noise="gaussian", prior="gaussian:gradient")
    assert not result.summary["guarded"]
    assert sigma_of(result) == pytest.approx(rms(matrix @ result.estimate - data), rel=0.005)
    assert scale_of(result) == pytest.approx(rms(BANK @ result.estimate), rel=0.005)


def test_the_joint_mode_is_kept_from_collapsing(command, rng):
    data, psf, _, _ = blurred(rng, (40,), "zero", sigma=2)
    options = {"psf": psf, "noise": "gaussian", "prior": "gaussian:hessian"}
    joint, marginal = (command("deconv", data, method=method, **options) for method in ("jmap", "em"))
    assert joint.summary["guarded"]
    assert scale_of(joint) == pytest.approx(scale_of(marginal) / 2, rel=1e-3)


def test_a_short_fit_says_so(command, rng):
    data, psf, _, _ = blurred(rng, (12, 14), "unknown")
    assert "--iterations" in command("deconv", data, psf=psf, method="vb", prior="tv", iterations=1, status=(3,)).stderr


def test_a_large_direct_posterior_matches_its_spectrum(command, rng):
    """This size takes the direct route's pooled frequencies and two-node rule."""
    psf = dense.bell((5, 5), 1)
    data = dense.blur(steps((192, 200)), psf) + rng.normal(0, 0.3, (192, 200))
    result = command("deconv", data, psf=psf, boundary="periodic", noise="gaussian", prior="gaussian:gradient")
    transfer = np.fft.fft2(np.roll(np.pad(psf, ((0, 187), (0, 195))), (-2, -2), (0, 1)))
    roughness = sum(2 - 2 * np.cos(2 * np.pi * f) for f in np.meshgrid(*map(np.fft.fftfreq, (200, 192))))
    power = np.abs(np.fft.fft2(data)).ravel()[1:] ** 2 / data.size

    def score(sigma, scale):
        variance = sigma**2 + (scale * np.abs(transfer.ravel()[1:])) ** 2 / roughness.ravel()[1:]
        return np.sum(np.log(variance) + power / variance) / 2

    sigma, scale = sigma_of(result), scale_of(result)
    for a, b in ((1.002, 1), (1, 1.005)):
        assert score(sigma, scale) < min(score(sigma * a, scale * b), score(sigma / a, scale / b))
    precision = np.abs(transfer / sigma) ** 2 + roughness / scale**2
    mean = np.fft.ifft2(np.fft.fft2(data) * transfer.conj() / sigma**2 / precision).real
    assert np.abs(result.estimate - mean).max() < 1e-3
    np.testing.assert_allclose(result.std, np.sqrt(np.mean(1 / precision)), rtol=2e-3)


@pytest.mark.parametrize(
    "options", [{"method": "vb", "prior": "heavy:edges"}, {"method": "map", "prior": "tv"}, {"method": "wiener"}]
)
def test_a_pedestal_changes_nothing(command, rng, options):
    data, psf, _, _ = blurred(rng, (32, 32), "unknown")
    low, high = (command("deconv", data + level, psf=psf, noise="gaussian", **options) for level in (0, 3e4))
    assert scale_of(high) == pytest.approx(scale_of(low), rel=0.1)
    assert rms(high.estimate - 3e4 - low.estimate) < 0.1
