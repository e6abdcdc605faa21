"""Where no package does the job: the usual method, written plainly on NumPy and SciPy in float32."""

import numpy as np
import scipy.fft
import scipy.linalg
from cases import INDEX, NA, PIXEL, SIGMA, WAVELENGTH, Z_STEP, Array, Case, filtered, spectrum
from ways import least, seconds

SWEEPS_TIMED = 3


def slopes(x: Array) -> Array:
    return np.array([np.roll(x, -1, axis) - x for axis in range(x.ndim)])


def slopes_adjoint(u: Array) -> Array:
    return sum(np.roll(part, 1, axis) - part for axis, part in enumerate(u))


def powers(case: Case) -> tuple[Array, Array]:
    """The spectra of the circulants that stand in for H'H and D'D."""
    point = np.zeros(case.shape, np.float32)
    point[tuple(n // 2 for n in case.shape)] = 1
    responses = case.adjoint(case.forward(point)), slopes_adjoint(slopes(point))
    return tuple(np.abs(scipy.fft.rfftn(response)) for response in responses)


def gibbs_sweep(case: Case) -> float:
    """Seconds per sweep of perturbation-optimisation under a Student law on the gradient, with a circulant
    preconditioner. The solves stop at a residual of 0.001."""
    rng, y = np.random.default_rng(0), case.data
    data_power, prior_power = powers(case)
    x = filtered(case.adjoint(y), 1 / (data_power + 0.05 * prior_power), len(case.shape))
    scale = np.float32(np.abs(slopes(x)).mean())

    def sweep() -> None:
        t = slopes(x) / scale
        weights = (rng.standard_gamma(1, t.shape, np.float32) * 2 / (1 + t**2)) * (SIGMA / scale) ** 2
        gain = 1 / (data_power + weights.mean() * prior_power)

        def times_precision(v: Array) -> Array:
            return case.adjoint(case.forward(v)) + slopes_adjoint(weights * slopes(v))

        noise = [SIGMA * rng.standard_normal(shape, np.float32) for shape in (y.shape, t.shape)]
        residual = case.adjoint(y + noise[0]) + slopes_adjoint(np.sqrt(weights) * noise[1]) - times_precision(x)
        direction = filtered(residual, gain, x.ndim)
        square = first = np.vdot(residual, direction)
        while square > 1e-6 * first:
            image = times_precision(direction)
            step = square / np.vdot(direction, image)
            x[...] += step * direction
            residual -= step * image
            pull = filtered(residual, gain, x.ndim)
            square, before = np.vdot(residual, pull), square
            direction = pull + square / before * direction

    sweeps = 1 if x.size > 10**5 else SWEEPS_TIMED
    return sum(seconds(sweep) for _ in range(sweeps)) / sweeps


def spectral_sweep(case: Case) -> float:
    """Seconds per sweep of Gibbs sampling in the Fourier domain, as scikit-image's self-tuned Wiener filter does it."""
    rng, data = np.random.default_rng(0), scipy.fft.rfftn(case.data, norm="ortho")
    data_power, prior_power = powers(case)
    transfer, weights = np.sqrt(data_power), [1.0, 1.0]

    def sweep() -> None:
        variance = 1 / (weights[0] * data_power + weights[1] * prior_power)
        noise = rng.standard_normal((*data.shape, 2), np.float32).view(np.complex64)[..., 0]
        x = weights[0] * transfer * data * variance + np.sqrt(variance / 2) * noise
        for i, part in enumerate((data - transfer * x, np.sqrt(prior_power) * x)):
            weights[i] = rng.gamma(case.data.size / 2) / float(np.vdot(part, part).real)

    return sum(seconds(sweep) for _ in range(SWEEPS_TIMED)) / SWEEPS_TIMED


def site_sweep(case: Case) -> float:
    """Seconds per sweep of single-site Gibbs between two classes, with each column cut to the PSF's extent."""
    psf, rng = np.asarray(case.inputs["psf"]), np.random.default_rng(0)
    residual, x, square = np.pad(case.data, [(0, n) for n in psf.shape]), np.zeros(case.shape), float((psf**2).sum())

    def sweep() -> None:
        for site in np.ndindex(case.shape):
            patch = residual[tuple(slice(i, i + n) for i, n in zip(site, psf.shape, strict=True))]
            mean = float(np.vdot(patch, psf)) / square + x[site]
            odds = min(mean**2 * square / (2 * SIGMA**2) - 8, 50)
            value = rng.normal(mean, SIGMA / square**0.5) if rng.logistic() < odds else 0
            patch -= (value - x[site]) * psf
            x[site] = value

    return seconds(sweep)


def inverse_filter(case: Case) -> float:
    psf = np.asarray(case.inputs["psf"])
    return least(lambda: seconds(lambda: filtered(case.data, 1 / scipy.fft.rfftn(psf, case.shape), psf.ndim)))


def blur_with_noise(case: Case) -> float:
    psf, rng = np.asarray(case.inputs["psf"]), np.random.default_rng(0)

    def simulate() -> Array:
        clean = filtered(case.data, spectrum(psf, case.shape), psf.ndim)
        return clean + SIGMA * rng.standard_normal(case.shape, np.float32)

    return least(lambda: seconds(simulate))


def pupil_transforms(case: Case) -> float:
    """Scalar diffraction as one transform of the defocused pupil for each plane."""
    depth, side, _ = case.shape

    def compute() -> Array:
        line = np.fft.fftfreq(side, PIXEL).astype(np.float32) ** 2
        across = line[:, None] + line
        along = np.sqrt(np.maximum((INDEX / WAVELENGTH) ** 2 - across, 0))
        z = np.float32(2 * np.pi * Z_STEP * (np.arange(depth) - depth // 2))[:, None, None]
        pupils = (across <= (NA / WAVELENGTH) ** 2) * np.exp(1j * z * along)
        return np.fft.fftshift(np.abs(scipy.fft.ifft2(pupils)) ** 2, (1, 2))

    return least(lambda: seconds(compute))


def normal_equations(case: Case) -> float:
    matrix = np.asarray(case.inputs["matrix"])
    ridge = np.eye(matrix.shape[1], dtype=np.float32) / 100
    pull = case.adjoint(case.data)
    return least(lambda: seconds(lambda: scipy.linalg.solve(matrix.T @ matrix + ridge, pull, assume_a="pos")))
