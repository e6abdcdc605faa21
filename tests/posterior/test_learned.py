"""Learned scales and shapes, whose priors are flat in the logarithm: against quadrature, and by calibration."""

from itertools import product

import dense
import numpy as np
import pytest
from scipy import special, stats


def learned(summary):
    """The estimates of the values that were not fixed: the noise's, then each prior's."""
    terms = [summary["noise"], *summary["priors"]]
    return [value for term in terms for value in term.values() if isinstance(value, dict) and "std" in value]


def normalised(log_density, shape):
    weights = np.exp(log_density - log_density.max())
    weights /= weights.sum()
    inner = weights.reshape(shape)[(slice(1, -1),) * len(shape)]
    assert inner.sum() > 0.998, "the test's grid is too small"
    return weights


def assert_learned(summary, nodes, weights):
    mean = weights @ nodes
    std = np.sqrt(weights @ (nodes - mean) ** 2)
    for value, expected, spread in zip(learned(summary), mean, std, strict=True):
        # The direct route has no effective sample size, and only a small error of quadrature.
        ess = value.get("ess", 1e5)
        assert ess > 30
        assert abs(value["mean"] - expected) < 5.5 * spread / np.sqrt(ess)
        assert abs(value["std"] - spread) < 6 * spread / np.sqrt(ess)


def gaussian_posterior(matrix, data, banks, nodes):
    """At each node (sigma, scale, ...): the log evidence, and x's mean and variance."""
    normal, back, grams = matrix.T @ matrix, matrix.T @ data, [bank.T @ bank for bank in banks]
    # The prior's constant is a determinant over the directions that the filters see.
    powers, directions = np.linalg.eigh(sum(grams))
    blind = directions[:, powers < 1e-9] @ directions[:, powers < 1e-9].T
    for sigma, *scales in nodes:
        prior = sum(gram / scale**2 for gram, scale in zip(grams, scales, strict=True))
        covariance = np.linalg.inv(normal / sigma**2 + prior)
        mean = covariance @ back / sigma**2
        volume = np.linalg.slogdet(prior + blind)[1] + np.linalg.slogdet(covariance)[1]
        yield (
            (volume - (data @ data - back @ mean) / sigma**2) / 2 - len(data) * np.log(sigma),
            mean,
            covariance.diagonal(),
        )


def draw_from_prior(rng, banks, scales):
    bank = np.vstack([bank / scale for bank, scale in zip(banks, scales, strict=True)])
    return np.linalg.lstsq(bank, rng.normal(size=len(bank)), rcond=1e-9)[0]


# The shape, the boundary, the transforms, and (sigma, scale, ...). With two terms, sigma is given.
GAUSSIAN = {
    "periodic": ((8, 9), "periodic", ["gradient"], [0.15, 2]),
    "periodic-sum": ((8, 9), "periodic", ["dx", "dy"], [0.003, 1, 1.5]),
    "periodic-weak-data": ((80,), "periodic", ["laplacian"], [1.5, 0.5]),
    "zero": ((8, 9), "zero", ["edges"], [0.1, 4]),
    "zero-sum": ((10, 12), "zero", ["dx", "dy"], [0.003, 1, 1.1]),
    "linear": ((60,), "none", ["gradient"], [1, 1]),
    "linear-sum": ((7, 9), "none", ["dx", "dy"], [0.01, 1, 1.5]),
}


@pytest.mark.parametrize("name", GAUSSIAN)
def test_gaussian_scales(command, rng, name):
    shape, boundary, transforms, truth = GAUSSIAN[name]
    banks = [dense.filters(shape, transform, boundary) for transform in transforms]
    if boundary == "none":
        matrix = rng.normal(0, 0.15, (80, np.prod(shape)))
        model = {"matrix": matrix, "shape": ",".join(map(str, shape))}
    else:
        model = {"psf": dense.bell((5,) * len(shape), 1.0), "boundary": boundary}
        matrix = dense.convolution(shape, model["psf"], boundary)[0]
    data = matrix @ draw_from_prior(rng, banks, truth[1:]) + rng.normal(0, truth[0], len(matrix))

    factors, known_sigma = np.exp(np.linspace(-1.6, 1.6, 33)), len(banks) > 1
    axes = [[truth[0]] if known_sigma else truth[0] * factors, *(scale * factors for scale in truth[1:])]
    nodes = np.array(list(product(*axes)))
    evidence, means, variances = map(np.array, zip(*gaussian_posterior(matrix, data, banks, nodes), strict=True))
    weights = normalised(evidence, (33, 33))
    mean = weights @ means
    std = np.sqrt(weights @ (variances + (means - mean) ** 2))

    model |= {"prior": [f"gaussian:{t}" for t in transforms], "noise": "gaussian" + f":sigma={truth[0]}" * known_sigma}
    task = ("linear", data) if boundary == "none" else ("deconv", data.reshape(shape))
    for sampler in ("auto", "rjpo", "hmc"):
        result = command(*task, sampler=sampler, draws=4000, status=(0, 3), **model)
        assert_learned(result.summary, nodes[:, int(known_sigma) :], weights)
        tolerance = 0.2 if result.summary["draws"] else 0.005
        np.testing.assert_allclose((result.estimate.ravel() - mean) / std, 0, atol=tolerance)
        np.testing.assert_allclose(result.std.ravel(), std, rtol=tolerance)


def huber_density(t):
    return np.exp(-special.huber(1, t)) / (np.sqrt(2 * np.pi) * special.erf(0.5**0.5) + 2 * np.exp(-0.5))


# The options, and the density of x / scale given the other learned values.
DENOISING = {
    "laplace-rjpo": ({"prior": "laplace:identity", "sampler": "rjpo"}, stats.laplace.pdf),
    "laplace-hmc": ({"prior": "laplace:identity", "sampler": "hmc"}, stats.laplace.pdf),
    "laplace-positive": ({"prior": "laplace:identity", "positive": True}, stats.expon.pdf),
    "student": ({"prior": "student:identity"}, stats.t(4).pdf),
    "huber": ({"prior": "huber:identity"}, huber_density),
}


def marginal(data, sigma, density):
    """With no blur and no filters, the evidence is a product of integrals in one dimension."""
    x = np.arange(-1200.5, 1201) / 40
    kernel = stats.norm.pdf(data[:, None] - x, scale=sigma)
    return np.log(kernel @ density(x[:, None])).sum(0)


def sample_of(rng, density, count):
    t = np.arange(-1200.5, 1201) / 100
    return rng.choice(t, count, p=density(t) / density(t).sum())


@pytest.mark.parametrize("name", DENOISING)
def test_scale_of_a_law_under_strong_noise(command, rng, name):
    options, density = DENOISING[name]
    data = sample_of(rng, density, 300) + rng.normal(0, 1.6, 300)
    scales = np.exp(np.linspace(-1.5, 1, 60))
    weights = normalised(marginal(data, 1.6, lambda x: density(x / scales) / scales), (60,))
    result = command("deconv", data, psf=np.ones(1), boundary="zero", noise="gaussian:sigma=1.6", draws=1500, **options)
    assert_learned(result.summary, scales[:, None], weights)


def test_scale_and_shape(command, rng):
    data = stats.t(2.5).rvs(300, random_state=rng).clip(-20, 20) + rng.normal(0, 0.3, 300)
    nodes = np.array(list(product(np.exp(np.linspace(-0.7, 0.7, 25)), np.exp(np.linspace(0, 2.6, 25)))))
    weights = normalised(marginal(data, 0.3, stats.t(nodes[:, 1], scale=nodes[:, 0]).pdf), (25, 25))
    options = {"prior": "student:identity:shape=learn", "noise": "gaussian:sigma=0.3", "draws": 4000, "status": (0, 3)}
    assert_learned(command("deconv", data, psf=np.ones(1), boundary="zero", **options).summary, nodes, weights)


def test_sigma_of_laplace_noise(command, rng):
    data = rng.normal(0, 1, 300) + rng.laplace(0, 0.9, 300)
    sigmas = np.exp(np.linspace(-1.5, 1, 60))
    weights = normalised(marginal(data, 1, stats.laplace(scale=sigmas).pdf), (60,))
    options = {"prior": "gaussian:identity:scale=1", "noise": "laplace", "draws": 1500}
    assert_learned(
        command("deconv", data, psf=np.ones(1), boundary="zero", **options).summary, sigmas[:, None], weights
    )


@pytest.mark.parametrize(("law", "steps"), [("gaussian", stats.norm()), ("laplace", stats.laplace())])
def test_calibration(command, rng, law, steps):
    """Over many planes drawn from the model, the truth should look like one more draw from each posterior."""
    planes, n, psf = 100, 160, dense.bell((7,), 1.2)
    scales = np.exp(rng.normal(0, 3, (planes, 1)))
    truth = scales * steps.rvs((planes, n), random_state=rng).cumsum(1)[:, ::-1]
    data = truth @ dense.convolution((n,), psf)[0].T + 0.5 * scales * rng.normal(size=truth.shape)
    options = {"prior": f"{law}:gradient", "noise": "gaussian", "warmup": 40, "draws": 50, "status": (0, 3)}
    result = command("deconv", data, psf=psf, boundary="zero", save_draws=True, **options)

    ranks = (result.draws < truth).sum((0, 1))
    shares = np.histogram(ranks, np.array([0, 5, 25, 50, 76, 96, 101]) - 0.5)[0] / ranks.size
    np.testing.assert_allclose(shares, np.array([5, 20, 25, 26, 20, 5]) / 101, atol=0.015)
    for which, true_values in enumerate([0.5 * scales[:, 0], scales[:, 0]]):
        mean, std = np.array([[learned(p)[which][key] for p in result.summary["planes"]] for key in ("mean", "std")])
        scores = np.log(true_values / mean) / (std / mean)
        assert abs(scores.mean()) < 0.4
        assert 0.75 < scores.std() < 1.3
