"""Each law's posterior on a few coupled unknowns, against enumeration or quadrature."""

from itertools import product

import numpy as np
import pytest
from scipy import fft, special, stats

pytestmark = pytest.mark.slow

SIGMA = 0.4
LONG = {"draws": 8000, "warmup": 300, "status": (0, 3)}


def blur(n, width=0.9):
    return np.exp(-((np.arange(n)[:, None] - np.arange(n)) ** 2) / (2 * width**2))


def solve(command, matrix, data, prior, **options):
    return command("linear", data, matrix=matrix, prior=prior, **{"noise": f"gaussian:sigma={SIGMA}"} | LONG | options)


def normalised(log_weights):
    return np.exp(log_weights - special.logsumexp(log_weights))


def check_moments(result, weights, means, variances=0.0):
    mean = weights @ means
    std = np.sqrt(weights @ (variances + (means - mean) ** 2))
    assert np.all(np.abs(result.estimate.ravel() - mean) < 0.08 * std + 0.003)
    np.testing.assert_allclose(result.std.ravel(), std, rtol=0.08, atol=0.015)


def check_field(field, weights, indicator):
    np.testing.assert_allclose(field.ravel(), weights @ indicator, atol=0.035)


def labellings(classes, n):
    return np.array(list(product(range(classes), repeat=n)))


def given_labels(matrix, data, means, variances):
    """The evidence, mean and variances under each row's independent normal prior, whose variances may be 0."""
    spread = variances[:, :, None] * matrix.T
    covariance = matrix @ spread + SIGMA**2 * np.eye(len(data))
    inverse, miss = np.linalg.inv(covariance), data - means @ matrix.T
    evidence = -(np.einsum("ki,kij,kj->k", miss, inverse, miss) + np.linalg.slogdet(covariance)[1]) / 2
    gain = spread @ inverse
    return evidence, means + np.einsum("kij,kj->ki", gain, miss), variances - np.sum(gain * spread, axis=2)


def test_bernoulli_gaussian(command, rng):
    matrix, labels = blur(8, 1.4), labellings(2, 8)
    data = matrix @ [0, 0, 2, 0, 0, -1.5, 0, 0] + rng.normal(0, SIGMA, 8)
    evidence, means, variances = given_labels(matrix, data, 0.0 * labels, 4.0 * labels)
    weights = normalised(evidence + labels.sum(axis=1) * special.logit(0.2))
    result = solve(command, matrix, data, "bernoulli-gaussian:identity:scale=2,rate=0.2")
    check_moments(result, weights, means, variances)
    check_field(result.nonzero, weights, labels)


def test_bernoulli_gaussian_learns_its_rate_and_scale(command, rng):
    matrix, labels = blur(6), labellings(2, 6)
    data = matrix @ [4, 0, -3, 0, 0, 5] + rng.normal(0, SIGMA, 6)
    scales, spikes = np.geomspace(0.3, 1000, 150), labels.sum(axis=1)
    parts = [given_labels(matrix, data, 0.0 * labels, scale**2 * labels) for scale in scales]
    evidence, means, variances = map(np.concatenate, zip(*parts, strict=True))
    scale_prior = -np.log(scales / np.abs(data).max() + np.abs(data).max() / scales)
    weights = normalised(evidence + (scale_prior[:, None] + special.betaln(1 + spikes, 7 - spikes)).ravel())
    result = solve(command, matrix, data, "bernoulli-gaussian:identity")
    check_moments(result, weights, means, variances)
    learned, table = result.summary["priors"][0], weights.reshape(len(scales), -1)
    assert learned["rate"]["mean"] == pytest.approx(table.sum(axis=0) @ (1 + spikes) / 8, abs=0.015)
    assert learned["scale"]["mean"] == pytest.approx(table.sum(axis=1) @ scales, rel=0.05)


def test_spikes_under_a_wrapped_blur_with_a_gap(command, rng):
    psf, labels = np.array([0.15, 0.5, 0.25, 0.1]), labellings(2, 9)
    matrix = sum(weight * np.roll(np.eye(9), lag - 2, axis=0) for lag, weight in enumerate(psf))
    data = matrix @ [6, 0, 0, 0, -4, 0, 0, 0, 0] + rng.normal(0, SIGMA, 9)
    data[3] = np.nan
    seen = np.isfinite(data)
    evidence, means, variances = given_labels(matrix[seen], data[seen], 0.0 * labels, 25.0 * labels)
    weights = normalised(evidence + labels.sum(axis=1) * special.logit(0.2))
    model = {"prior": "bernoulli-gaussian:identity:scale=5,rate=0.2", "noise": f"gaussian:sigma={SIGMA}"}
    check_moments(command("deconv", data, psf=psf, boundary="periodic", **model, **LONG), weights, means, variances)


@pytest.mark.parametrize("transform", ["dct", "dictionary"])
def test_sparse_coefficients(command, rng, transform):
    atoms = fft.idct(np.eye(6), axis=0, norm="ortho") if transform == "dct" else rng.normal(size=(6, 8))
    matrix, labels = rng.normal(size=(4, 6)) / 2, labellings(2, atoms.shape[1])
    data = matrix @ atoms[:, 2] * 2 + rng.normal(0, SIGMA, 4)
    evidence, means, _ = given_labels(matrix @ atoms, data, 0.0 * labels, 1.0 * labels)
    weights = normalised(evidence + labels.sum(axis=1) * special.logit(0.3))
    dictionary = atoms if transform == "dictionary" else None
    result = solve(command, matrix, data, f"bernoulli-gaussian:{transform}:scale=1,rate=0.3", dictionary=dictionary)
    assert np.all(np.abs(result.estimate - atoms @ (weights @ means)) < 0.08 * result.std)
    np.testing.assert_allclose(result.coefficients, weights @ means, atol=0.05)
    check_field(result.nonzero, weights, labels)


def test_bernoulli_multinomial(command, rng):
    matrix, labels = blur(6, 1.3), labellings(3, 6)
    values = np.array([0, -1, 1.5])[labels]
    data = matrix @ [0, 1.5, 0, 0, -1, 0] + rng.normal(0, SIGMA, 6)
    misfit = np.sum((values @ matrix.T - data) ** 2, axis=1) / (2 * SIGMA**2)
    weights = normalised(np.log([0.6, 0.1, 0.3])[labels].sum(axis=1) - misfit)
    result = solve(command, matrix, data, "bernoulli-multinomial:identity:rate=0.4,level1=-1,level2=1.5,weight1=0.25")
    check_moments(result, weights, values)
    check_field(result.class2, weights, labels == 2)
    check_field(result.nonzero, weights, labels > 0)


@pytest.mark.parametrize("transform", ["identity", "dct"])
def test_gaussian_mixture(command, rng, transform):
    atoms = np.eye(6) if transform == "identity" else fft.idct(np.eye(6), axis=0, norm="ortho")
    matrix, labels = blur(6), labellings(2, 6)
    data = matrix @ atoms @ [0, 2, 0, 0, 1, 0] + rng.normal(0, SIGMA, 6)
    evidence, means, variances = given_labels(matrix @ atoms, data, 1.0 * labels, np.array([0.09, 1])[labels])
    weights = normalised(evidence + labels.sum(axis=1) * special.logit(0.3))
    keys = "mean1=0,scale1=0.3,weight1=0.7,mean2=1,scale2=1"
    result = solve(command, matrix, data, f"gaussian-mixture:{transform}:{keys}")
    assert np.all(np.abs(result.estimate - atoms @ (weights @ means)) < 0.08 * result.std)
    check_field(result.class2, weights, labels)


def test_potts(command, rng):
    matrix, labels = blur(6), labellings(3, 6)
    data = matrix @ [0, 0, 1, 0, 2, 2] + rng.normal(0, SIGMA, 6)
    evidence, means, variances = given_labels(matrix, data, 1.0 * labels, np.array([0.04, 0.09, 0.04])[labels])
    grids = labels.reshape(-1, 2, 3)
    agreements = sum(np.sum(np.diff(grids, axis=axis) == 0, axis=(1, 2)) for axis in (1, 2))
    weights = normalised(evidence + 0.6 * agreements)
    keys = "classes=3,coupling=0.6,mean1=0,mean2=1,mean3=2,scale1=0.2,scale2=0.3,scale3=0.2"
    result = solve(command, matrix, data, f"potts:identity:{keys}", shape="2,3")
    check_moments(result, weights, means, variances)
    check_field(result.class2, weights, labels == 1)


def given_contours(matrix, data, differences, deviations):
    """The same as given_labels, for normal differences; the evidence leaves out the prior's constant."""
    precision = matrix.T @ matrix / SIGMA**2 + np.einsum("ri,kr,rj->kij", differences, deviations**-2.0, differences)
    covariance, pull = np.linalg.inv(precision), matrix.T @ data / SIGMA**2
    evidence = (covariance @ pull @ pull - np.linalg.slogdet(precision)[1]) / 2 - np.log(deviations).sum(axis=1)
    return evidence, covariance @ pull, np.einsum("kii->ki", covariance)


def test_contours_with_more_differences_than_unknowns(command, rng):
    matrix, labels, unit = blur(6, 0.6), labellings(2, 7), np.eye(6).reshape(6, 2, 3)
    differences = np.hstack([np.diff(unit, axis=axis).reshape(6, -1) for axis in (1, 2)]).T
    data = matrix @ [0, 0, 2, 0, 2, 2] + rng.normal(0, SIGMA, 6)
    scales = np.geomspace(0.01, 20, 100)
    parts = [given_contours(matrix, data, differences, scale * np.array([1, 4])[labels]) for scale in scales]
    evidence, means, variances = map(np.concatenate, zip(*parts, strict=True))
    # Seven differences brought scale^-7, where the constant has the rank, 5.
    constant = 2 * np.log(scales)[:, None] + labels.sum(axis=1) * special.logit(0.3)
    weights = normalised(evidence + constant.ravel())
    result = solve(command, matrix, data, "contours:gradient:rate=0.3,jump=4", shape="2,3")
    check_moments(result, weights, means, variances)
    check_field(result.contour1[0], weights, np.tile(labels, (len(scales), 1))[:, :3])


def test_contours_on_a_ring_learn_their_rate(command, rng):
    labels, rates = labellings(2, 6), np.linspace(0.005, 0.995, 100)[:, None]
    data = np.array([0, 0, 0, 3, 3, 3]) + rng.normal(0, SIGMA, 6)
    deviations = np.array([0.4, 3.2])[labels]
    evidence, means, variances = given_contours(np.eye(6), data, np.roll(np.eye(6), 1, 1) - np.eye(6), deviations)
    prior = rates ** labels.sum(axis=1) * (1 - rates) ** (6 - labels.sum(axis=1))
    constant = prior @ np.sum(deviations**2, axis=1) ** -0.5
    table = normalised(evidence + np.log(prior / constant[:, None]))
    model = {"prior": "contours:gradient:scale=0.4,jump=8", "noise": f"gaussian:sigma={SIGMA}"}
    result = command("deconv", data, psf=np.ones(1), boundary="periodic", **model, **LONG)
    check_moments(result, table.sum(axis=0), means, variances)
    assert result.summary["priors"][0]["rate"]["mean"] == pytest.approx(table.sum(axis=1) @ rates[:, 0], abs=0.02)


def nodes(*classes, zero=0.0):
    """Points of equal probability under each (weight, law), and perhaps a point at 0."""
    shares = (np.arange(400) + 0.5) / 400
    points = np.concatenate([[0.0], *(law.ppf(shares) for _, law in classes)])
    return points, np.concatenate([[zero], *(np.full(400, weight / 400) for weight, _ in classes)])


def cut_normal(mean, scale, low, high):
    return stats.truncnorm((low - mean) / scale, (high - mean) / scale, mean, scale)


MIXTURE = "gaussian-mixture:identity:mean1=0,scale1=0.3,mean2=1.5,scale2=0.6,weight1=0.6"
PAIRS = {
    "bernoulli-gamma:identity:scale=0.5,rate=0.3": ({}, nodes((0.3, stats.gamma(2, scale=0.5)), zero=0.7)),
    "bernoulli-gamma:identity:scale=2,rate=0.5,shape=0.5": ({}, nodes((0.5, stats.gamma(0.5, scale=2)), zero=0.5)),
    "bernoulli-gaussian:identity:scale=1,rate=0.3": ({"positive": True}, nodes((0.3, stats.halfnorm()), zero=0.7)),
    "gamma-mixture:identity:scale1=0.2,shape1=0.5,scale2=0.3,shape2=5,weight1=0.6": (
        {},
        nodes((0.6, stats.gamma(0.5, scale=0.2)), (0.4, stats.gamma(5, scale=0.3))),
    ),
    MIXTURE: ({"bounds": "0,1.6"}, nodes((0.6, cut_normal(0, 0.3, 0, 1.6)), (0.4, cut_normal(1.5, 0.6, 0, 1.6)))),
    "weibull:identity:scale=1,shape=4": ({}, nodes((1, stats.dweibull(4)))),
    "rayleigh:identity:scale=0.7": ({}, nodes((1, stats.dweibull(2, scale=0.7 * 2**0.5)))),
    "gamma:identity:scale=1,shape=0.3": ({}, nodes((1, stats.gamma(0.3)))),
    "beta:identity:scale=2,a=0.6,b=0.7": ({}, nodes((1, stats.beta(0.6, 0.7, scale=2)))),
}
NOISES = {"gaussian": lambda t: t**2 / 2, "student": lambda t: 2.5 * np.log1p(t**2 / 4)}


def check_pair(command, prior, noise, potential):
    options, (points, masses) = PAIRS[prior]
    matrix, data = np.array([[1, 0.6], [0.5, 1], [0.3, -0.2]]), np.array([1.3, 0.9, 0.8])
    values = np.stack(np.meshgrid(points, points), axis=-1).reshape(-1, 2)
    weights = np.outer(masses, masses).ravel() * np.exp(-potential((values @ matrix.T - data) / SIGMA).sum(axis=1))
    result = solve(command, matrix, data, prior, noise=f"{noise}:sigma={SIGMA}", **options)
    check_moments(result, weights / weights.sum(), values)
    return result


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize("prior", PAIRS)
def test_two_unknowns_against_quadrature(command, prior, noise):
    assert check_pair(command, prior, noise, NOISES[noise]).summary["single_site"]


def test_labels_with_bounds_and_noise_that_is_no_mixture(command):
    assert not check_pair(command, MIXTURE, "huber", lambda t: special.huber(1, t)).summary["single_site"]


def test_dirichlet_mixture(command):
    matrix, data = 2 * blur(3), np.array([2.6, 2.4, 0.9])
    shares, shapes, values, labels = (np.arange(200) + 0.5) / 200, np.array([0.3, 3]), [], labellings(2, 3)
    for a, b, c in shapes[labels]:
        first, second = np.meshgrid(stats.beta(a, b + c).ppf(shares), stats.beta(b, c).ppf(shares))
        values.append(np.stack([first, (1 - first) * second, (1 - first) * (1 - second)], axis=-1).reshape(-1, 3))
    values, labels = 2 * np.concatenate(values), np.repeat(labels, len(shares) ** 2, axis=0)
    misfit = np.sum((values @ matrix.T - data) ** 2, axis=1) / (2 * SIGMA**2)
    weights = normalised(labels.sum(axis=1) * special.logit(0.4) - misfit)
    keys = "total=2,shape1=0.3,shape2=3,weight2=0.4"
    result = solve(command, matrix, data, f"dirichlet-mixture:identity:{keys}", save_draws=True)
    check_moments(result, weights, values)
    check_field(result.class2, weights, labels)
    np.testing.assert_allclose(result.draws.sum(axis=-1), 2, rtol=1e-5)


def log_flat(rng, low, high, shape):
    return np.exp(rng.uniform(np.log(low), np.log(high), shape))


def draw_prior(rng, law, positive, size, draws):
    """Values, and whether each is in the higher of two classes, with every key drawn from its prior."""
    means, scales = size * rng.standard_cauchy((draws, 2)), size * np.abs(rng.standard_cauchy((draws, 2)))
    means, shapes = np.abs(means) if positive else means, log_flat(rng, 0.1, 1e3, (draws, 2))
    labels = (rng.random((draws, 3)) < rng.random((draws, 1))).astype(int)
    mean, scale, shape = (np.take_along_axis(key, labels, axis=1) for key in (means, scales, shapes))
    if law == "gaussian-mixture":
        below = special.ndtr(-mean / scale) if positive else 0
        values, order = mean + scale * special.ndtri(below + (1 - below) * rng.random(mean.shape)), means
    elif law == "gamma-mixture":
        values, order = rng.gamma(shape, scale), scales * shapes
    elif law == "dirichlet-mixture":
        values, order = (gammas := rng.gamma(shape)) / gammas.sum(axis=1, keepdims=True), shapes
    else:
        values, order = mean * (rng.random((draws, 3)) < rng.random((draws, 1))), means
    return values, (labels == order.argmax(axis=1)[:, None]) & (values != 0)


@pytest.mark.parametrize(
    ("law", "positive"),
    [(law, False) for law in ("gaussian-mixture", "gamma-mixture", "dirichlet-mixture", "bernoulli-multinomial")]
    + [("gaussian-mixture", True)],
)
def test_learned_classes_against_weighted_draws_from_the_prior(command, rng, law, positive):
    matrix, data = blur(3, 0.7), np.array([0.1, 0.5, 1.2])
    values, higher = draw_prior(rng, law, positive, data.max(), 1_000_000)
    weights = normalised(-np.sum((values @ matrix.T - data) ** 2, axis=1) / (2 * SIGMA**2))
    result = solve(command, matrix, data, f"{law}:identity", positive=positive, draws=20000)
    check_moments(result, weights, values)
    check_field(result.class2, weights, higher)
