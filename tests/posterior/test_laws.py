"""Each continuous law on two or three unknowns, against quadrature."""

import dense
import numpy as np
import pytest
from scipy import special

MATRIX = np.array([[1.0, 0.5], [0.3, 0.9], [0.8, 0.1]])
DATA = np.array([2.1, 0.2, 3.0])
SIGMA, SCALE = 1.2, 0.7


def log_erf(t, shape):
    return -np.logaddexp(special.log_ndtr(t - shape) - shape * t, special.log_ndtr(-t - shape) + shape * t)


def hyperbolic(t, shape, order):
    r = np.hypot(t, shape)
    return r - np.log(special.kve(order - 0.5, r)) - (order - 0.5) * np.log(r)


MIXTURES = {
    "laplace": abs,
    "student": lambda t: 2.5 * np.log1p(t**2 / 4),
    "student:shape=1.5": lambda t: 1.25 * np.log1p(t**2 / 1.5),
    "cauchy": lambda t: np.log1p(t**2),
    "heavy:shape=0.7": lambda t: 0.7 * np.log1p(t**2),
    "gg": lambda t: abs(t) ** 1.2,
    "gg:shape=0.6": lambda t: abs(t) ** 0.6,
    "elastic:shape=0.3": lambda t: abs(t) + 0.15 * t**2,
    "hyperbolic:shape=0.5": lambda t: hyperbolic(t, 0.5, 1),
    "hyperbolic:shape=0.5,order=-1": lambda t: hyperbolic(t, 0.5, -1),
    "logerf:shape=1.2": lambda t: log_erf(t, 1.2),
    "skewed:shape=0.5,skew=0.6": lambda t: np.hypot(t, 0.5) - 0.6 * t,
}
HUBER = {"huber:shape=0.6": lambda t: special.huber(0.6, t)}
# For each: the potential, and the support in t.
PRIORS_ONLY = {
    "weibull:shape=1.5": (lambda t: abs(t) ** 1.5 - 0.5 * np.log(abs(t)), (-12, 12)),
    "rayleigh": (lambda t: t**2 / 2 - np.log(abs(t)), (-12, 12)),
    "gamma:shape=2.5": (lambda t: t - 1.5 * np.log(t), (0, 16)),
    "gamma:shape=0.8": (lambda t: t + 0.2 * np.log(t), (0, 12)),
    "beta:a=2,b=3": (lambda t: -np.log(t) - 2 * np.log1p(-t), (0, 1)),
}
PAIRINGS = [(law, sampler) for law in MIXTURES for sampler in ("rjpo", "hmc")] + [(law, "auto") for law in HUBER]


def spelled(law, *middle, value):
    name, _, keys = law.partition(":")
    return ":".join([name, *middle, ",".join(filter(None, [value, keys]))])


def grid(low, high, cells=400, dimensions=2):
    """The cells' centres, of shape (cell, dimension)."""
    axis = low + (high - low) * (np.arange(cells) + 0.5) / cells
    return np.stack(np.meshgrid(*[axis] * dimensions), -1).reshape(-1, dimensions)


def misfit(x):
    return ((x @ MATRIX.T - DATA) ** 2).sum(1) / (2 * SIGMA**2)


def check(command, x, energy, data=DATA, matrix=MATRIX, draws=12000, **options):
    options = {"noise": f"gaussian:sigma={SIGMA}", "matrix": matrix} | options
    result = command("linear", data, draws=draws, save_draws=True, **options)
    weights = np.exp(energy.min() - energy)
    weights /= weights.sum()
    mean = weights @ x
    std = np.sqrt(weights @ (x - mean) ** 2)

    def features(x):
        z = (x - mean) / std
        return np.concatenate([z, z**2, np.cos(2 * z), np.sin(2 * z), z * np.roll(z, 1, -1)], -1)

    dense.assert_expectations(
        features(result.draws.reshape(2, draws, -1)[..., : len(mean)]), weights @ features(x), 0.08
    )
    return result


@pytest.mark.parametrize(("law", "sampler"), PAIRINGS)
def test_prior(command, law, sampler):
    x = grid(-8, 10, 450)
    energy = misfit(x) + (MIXTURES | HUBER)[law](x / SCALE).sum(1)
    check(command, x, energy, prior=spelled(law, "identity", value=f"scale={SCALE}"), sampler=sampler)


@pytest.mark.parametrize(("law", "sampler"), PAIRINGS)
def test_noise(command, law, sampler):
    x = grid(-8, 8, 300)
    energy = (MIXTURES | HUBER)[law]((x @ MATRIX.T - DATA) / SCALE).sum(1) + (x**2).sum(1) / (2 * 1.5**2)
    noise = spelled(law, value=f"sigma={SCALE}")
    check(command, x, energy, prior="gaussian:identity:scale=1.5", noise=noise, sampler=sampler)


@pytest.mark.parametrize("law", PRIORS_ONLY)
def test_prior_that_is_no_mixture(command, law):
    potential, support = PRIORS_ONLY[law]
    t = grid(*support, 600)
    energy = misfit(t * SCALE) + potential(t).sum(1)
    check(command, t * SCALE, energy, prior=spelled(law, "identity", value=f"scale={SCALE}"))


@pytest.mark.parametrize(
    ("options", "low", "high"),
    [({"positive": True}, 0, 9), ({"bounds": "-0.5,1.5"}, -0.5, 1.5), ({"bounds": ",0.4"}, -7, 0.4)],
)
@pytest.mark.parametrize("law", ["gaussian", "laplace"])
def test_bounds(command, law, options, low, high):
    x = grid(low, high)
    t = (x[:, 1] - x[:, 0]) / SCALE
    energy = misfit(x) + (abs(t) if law == "laplace" else t**2 / 2)
    result = check(command, x, energy, prior=f"{law}:gradient:scale={SCALE}", **options)
    assert low <= result.draws.min()
    assert result.draws.max() <= high + 1e-6


@pytest.mark.parametrize(("gain", "background"), [(1, 0), (2.5, 0.8)])
def test_poisson_at_low_counts(command, gain, background):
    counts, x = np.array([2, 0, 1]), grid(0, 12 * gain)
    mean = (x @ MATRIX.T + background) / gain
    energy = (mean - counts * np.log(mean)).sum(1) + abs(x[:, 1] - x[:, 0]) / 2
    noise = f"poisson:gain={gain},background={background}"
    check(command, x, energy, gain * counts, prior="laplace:gradient:scale=2", noise=noise)


@pytest.mark.parametrize("sampler", ["rjpo", "hmc"])
@pytest.mark.parametrize("law", ["laplace", "student", "gg"])
def test_gradient_norm(command, law, sampler):
    """Of a 2 x 2 unknown, one position has both differences, and they involve three pixels."""
    x, data = grid(-5, 7, 75, 3), np.array([2.1, -0.4, 1.2, 0.5])
    norm = np.hypot(x[:, 1] - x[:, 0], x[:, 2] - x[:, 0])
    energy = ((x - data[:3]) ** 2).sum(1) / (2 * SIGMA**2) + MIXTURES[law](norm / SCALE)
    check(command, x, energy, data, np.eye(4), prior=f"{law}:gradient-norm:scale={SCALE}", shape="2,2", sampler=sampler)


def test_a_saturated_datum_only_says_at_least(command):
    """The wall is a soft stand-in for the normal distribution function."""
    x = grid(-8, 12)
    t = (x @ MATRIX.T - np.minimum(DATA, 2.5)) / SIGMA
    energy = (t[:, :2] ** 2).sum(1) / 2 - special.log_ndtr(t[:, 2]) + (x**2).sum(1) / 18
    weights = np.exp(-energy) / np.exp(-energy).sum()
    mean = weights @ x
    std = np.sqrt(weights @ (x - mean) ** 2)
    options = {"noise": f"gaussian:sigma={SIGMA}", "prior": "gaussian:identity:scale=3", "draws": 5000}
    result = command("linear", DATA, matrix=MATRIX, saturation=2.5, **options)
    np.testing.assert_allclose((result.estimate - mean) / std, 0, atol=0.25)
    np.testing.assert_allclose(result.std, std, rtol=0.15)
