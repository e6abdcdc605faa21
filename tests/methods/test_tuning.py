"""Each rule's choice of scale, against its score from dense algebra."""

import dense
import numpy as np
import pytest
from textbook import blurred, evidence, evidence_peak, l1_minimum, ridge, rms, scale_of, sigma_of, steps, tall_problem

BANK = dense.filters((45,), "gradient", "none")
FREE = {"method": "map", "noise": "gaussian:sigma=0.3", "prior": "gaussian:gradient"}


def curve_of(result, rule):
    tuning = result.summary["tuning"]
    assert tuning["rule"] == rule
    assert tuning["chosen"] == pytest.approx(scale_of(result))
    assert np.all(np.diff(tuning["scales"]) >= 0)
    return np.array(tuning["scales"]), np.array(tuning["scores"])


def test_the_evidence_and_its_curve(command, rng):
    matrix, data = tall_problem(rng)
    result = command("linear", data, matrix=matrix, **FREE | {"noise": "gaussian", "no_report": None})
    sigma = sigma_of(result)
    assert (sigma, scale_of(result)) == pytest.approx(evidence_peak(matrix, data, [BANK]), rel=0.03)
    scales, scores = curve_of(result, "evidence")
    exact = np.array([evidence(matrix, data, [BANK], sigma, [scale])[0] for scale in scales])
    np.testing.assert_allclose(scores, exact - exact.min(), rtol=0.15, atol=0.3)


def test_gcv_and_its_curve(command, rng):
    matrix, data = tall_problem(rng)

    def score(scale):
        influence = matrix @ ridge(matrix, BANK, (0.3 / scale) ** 2)
        return 90 * np.sum((data - influence @ data) ** 2) / (90 - np.trace(influence)) ** 2

    result = command("linear", data, matrix=matrix, tune="gcv", **FREE)
    scales, scores = curve_of(result, "gcv")
    np.testing.assert_allclose(scores, list(map(score, scales)), rtol=0.2)
    assert score(scale_of(result)) < 1.01 * min(map(score, np.geomspace(0.01, 3, 100)))


def test_gcv_counts_the_flat_pieces_of_an_l1_mode(command, rng):
    matrix, data = tall_problem(rng)

    def score(scale):
        x = l1_minimum(matrix / 0.3, data / 0.3, BANK / scale)
        return 90 * np.sum((data - matrix @ x) ** 2) / (89 - np.sum(np.abs(BANK @ x) > 1e-7)) ** 2

    result = command("linear", data, matrix=matrix, tune="gcv", **FREE | {"prior": "laplace:gradient"})
    scales, scores = curve_of(result, "gcv")
    np.testing.assert_allclose(scores, list(map(score, scales)), rtol=0.2)


def test_cross_validation_is_near_leaving_one_out(command, rng):
    matrix, data = tall_problem(rng)

    def score(scale):
        influence = matrix @ ridge(matrix, BANK, (0.3 / scale) ** 2)
        return np.mean(((data - influence @ data) / (1 - np.diag(influence)) / 0.3) ** 2)

    result = command("linear", data, matrix=matrix, tune="cv", folds=30, **FREE)
    scales, scores = curve_of(result, "cv")
    np.testing.assert_allclose(scores, list(map(score, scales)), rtol=0.12)
    assert score(scale_of(result)) < 1.03 * min(map(score, np.geomspace(0.01, 3, 100)))


def test_the_corner_of_the_l_curve(command, rng):
    matrix, data = tall_problem(rng, sigma=1)
    scales = np.geomspace(1e-3, 3, 400)
    modes = [ridge(matrix, BANK, (0.3 / scale) ** 2) @ data for scale in scales]
    across, up = (np.gradient(np.log([rms(f(x)) for x in modes])) for f in (lambda x: matrix @ x - data, BANK.dot))
    speed = np.hypot(across, up)
    curvature = np.where(speed > 2e-3, (up * np.gradient(across) - across * np.gradient(up)) / speed**3, 0)
    result = command("linear", data, matrix=matrix, tune="lcurve", **FREE)
    curve_of(result, "lcurve")
    assert scale_of(result) == pytest.approx(scales[curvature.argmax()], rel=0.25)


@pytest.mark.parametrize("prior", ["gaussian:gradient", "tv", "huber:hessian"])
def test_the_discrepancy_principle(command, rng, prior):
    data, psf, matrix, _ = blurred(rng, (14, 16), "periodic")
    result = command("deconv", data, psf=psf, boundary="periodic", tune="discrepancy", **FREE | {"prior": prior})
    curve_of(result, "discrepancy")
    assert rms(matrix @ result.estimate.ravel() - data.ravel()) == pytest.approx(0.3, rel=0.005)


def test_the_discrepancy_of_other_noise(command, rng):
    matrix, data = tall_problem(rng)
    result = command("linear", data, matrix=matrix, tune="discrepancy", **FREE | {"noise": "laplace:sigma=0.3"})
    assert np.abs(matrix @ result.estimate - data).mean() == pytest.approx(0.3, rel=0.005)


def test_bounded_norm_and_misfit(command, rng):
    matrix, data = tall_problem(rng)
    for option, bound, measure in (("max_norm", 1.5, lambda x: x), ("max_misfit", 6, lambda x: matrix @ x - data)):
        result = command("linear", data, matrix=matrix, method="tikhonov", **{option: bound})
        assert np.linalg.norm(measure(result.estimate)) == pytest.approx(bound, rel=1e-3)
        weight = (sigma_of(result) / scale_of(result)) ** 2
        assert rms(result.estimate - ridge(matrix, np.eye(45), weight) @ data) < 1e-4
    loose = command("linear", data, matrix=matrix, method="tikhonov", max_norm=1e3).estimate
    assert rms(loose - np.linalg.pinv(matrix) @ data) < 1e-3
    assert (
        "--max-misfit" in command("linear", data, matrix=matrix, method="tikhonov", max_misfit=0.1, status=(3,)).stderr
    )


@pytest.mark.parametrize("rule", ["evidence", "gcv", "cv", "discrepancy"])
def test_every_rule_sharpens_an_image(command, rng, rule):
    truth, psf = steps((28, 32)), dense.bell((7, 7), 1.5)
    data = dense.blur(truth, psf, "unknown") + rng.normal(0, 0.2, truth.shape)
    x = command("deconv", data, psf=psf, method="map", noise="gaussian", prior="tv", tune=rule).estimate
    assert rms(x - truth) < 0.6 * rms(data - truth)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"tune": "gcv", "prior": "tv:scale=1"}, "nothing to choose"),
        ({"tune": "gcv", "noise": "student"}, "needs Gaussian noise"),
        ({"tune": "cv", "max_norm": 1}, "give one of them"),
    ],
)
def test_refusals(command, rng, options, words):
    matrix, data = tall_problem(rng)
    assert words in command.refusal("linear", data, matrix=matrix, **FREE | options)
