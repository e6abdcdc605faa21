"""The laws of the manual and small problems, written out in NumPy."""

import dense
import numpy as np
import scipy.optimize
from scipy.special import kve, log_ndtr


def bessel(t, shape, order):
    r = np.hypot(shape, t)
    return r - np.log(kve(order - 0.5, r)) - (order - 0.5) * np.log(r)


POTENTIALS = {
    "gaussian": lambda t: t**2 / 2,
    "laplace": np.abs,
    "elastic:shape=0.5": lambda t: np.abs(t) + t**2 / 4,
    "huber:shape=0.5": lambda t: np.where(np.abs(t) < 0.5, t**2 / 2, np.abs(t) / 2 - 1 / 8),
    "gg:shape=1.3": lambda t: np.abs(t) ** 1.3,
    "gg:shape=0.7": lambda t: np.abs(t) ** 0.7,
    "hyperbolic:shape=0.5": lambda t: np.hypot(0.5, t),
    "hyperbolic:shape=1,order=2": lambda t: bessel(t, 1, 2),
    "skewed:shape=0.5,skew=0.4": lambda t: np.hypot(0.5, t) - 0.4 * t,
    "logerf:shape=0.7": lambda t: -np.logaddexp(-0.7 * t + log_ndtr(t - 0.7), 0.7 * t + log_ndtr(-t - 0.7)),
    "student:shape=3": lambda t: 2 * np.log1p(t**2 / 3),
    "cauchy": lambda t: np.log1p(t**2),
    "heavy:shape=0.8": lambda t: 0.8 * np.log1p(t**2),
    "weibull:shape=1.5": lambda t: np.abs(t) ** 1.5 - 0.5 * np.log(np.abs(t)),
    "rayleigh": lambda t: t**2 / 2 - np.log(np.abs(t)),
    "gamma:shape=3": lambda t: t - 2 * np.log(t),
    "beta:a=2,b=3": lambda t: -np.log(t) - 2 * np.log1p(-t),
}


def prior(law, transform, scale):
    name, _, keys = law.partition(":")
    return f"{name}:{transform}:scale={scale}" + (f",{keys}" if keys else "")


def noise(law, sigma):
    name, _, keys = law.partition(":")
    return f"{name}:sigma={sigma}" + (f",{keys}" if keys else "")


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


def steps(shape):
    """Flat pieces and a ramp, from 1 to 9."""
    place = np.meshgrid(*(np.linspace(0, 1, n) for n in shape), indexing="ij")
    return 1 + 5.0 * (sum(place) / len(shape) > 0.45) * (place[-1] < 0.8) + 3 * place[0]


def tall_problem(rng, rows=90, columns=45, sigma=0.3):
    """A one-sided blur of a random walk: the matrix and the data."""
    lag = np.linspace(0, columns - 1, rows)[:, None] - np.arange(columns)
    matrix = 3 * np.exp(-np.abs(lag) / np.where(lag > 0, 2.5, 1))
    return matrix, matrix @ np.cumsum(rng.normal(0, 0.15, columns)) + rng.normal(0, sigma, rows)


def blurred(rng, shape, boundary, sigma=0.3, size=5):
    """The data, the PSF, its matrix, and the mask of the frame on the unknowns' grid."""
    psf = dense.bell((size,) * len(shape), 0.9)
    data = dense.blur(steps(shape), psf, boundary) + rng.normal(0, sigma, shape)
    return data, psf, *dense.convolution(shape, psf, boundary)


def descend(energy, start, bounds=None):
    options = {"ftol": 1e-15, "gtol": 1e-9, "maxfun": 10**6, "maxiter": 3000}
    limits = bounds and [bounds] * len(start)
    return scipy.optimize.minimize(energy, start, method="L-BFGS-B", jac="3-point", bounds=limits, options=options).x


def l1_minimum(matrix, data, filters):
    """The minimiser of |data - matrix x|^2 / 2 + |filters x|_1, from its dual, whose unknowns lie in a box."""
    root = np.linalg.cholesky(np.linalg.inv(matrix.T @ matrix))
    dual = scipy.optimize.lsq_linear(root.T @ filters.T, root.T @ matrix.T @ data, (-1, 1), "bvls", max_iter=5000).x
    return root @ root.T @ (matrix.T @ data - filters.T @ dual)


def ridge(matrix, filters, weight):
    """The matrix that takes data to the minimiser of |data - matrix x|^2 + weight |filters x|^2."""
    return np.linalg.solve(matrix.T @ matrix + weight * filters.T @ filters, matrix.T)


def evidence(matrix, data, banks, sigma, scales):
    """-log p(data) up to a constant, and x's mean and deviations, under Gaussian priors."""
    penalty = sum(bank.T @ bank / scale**2 for bank, scale in zip(banks, scales, strict=True))
    precision = matrix.T @ matrix / sigma**2 + penalty
    mean = np.linalg.solve(precision, matrix.T @ data / sigma**2)
    held = np.linalg.eigvalsh(penalty)[-np.linalg.matrix_rank(np.vstack(banks)) :]
    volume = np.linalg.slogdet(precision)[1] - np.log(held).sum()
    score = (data @ (data - matrix @ mean) / sigma**2 + volume) / 2 + len(data) * np.log(sigma)
    return score, mean, np.sqrt(np.diag(np.linalg.inv(precision)))


def evidence_peak(matrix, data, banks):
    """Sigma, and then the scales."""

    def score(logs):
        return evidence(matrix, data, banks, np.exp(logs[0]), np.exp(logs[1:]))[0]

    return np.exp(scipy.optimize.minimize(score, np.full(1 + len(banks), -1.0), method="Nelder-Mead").x)


def scale_of(result, term=0):
    return result.summary["priors"][term]["scale"]["mean"]


def sigma_of(result):
    return result.summary["noise"]["sigma"]["mean"]
