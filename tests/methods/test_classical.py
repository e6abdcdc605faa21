"""The estimates that have no prior, and the Wiener filter."""

import dense
import numpy as np
import pytest
import scipy.optimize
from textbook import blurred, descend, evidence_peak, ridge, rms, scale_of, sigma_of, steps, tall_problem


def test_backprojection_keeps_the_units(command, rng):
    matrix, data = tall_problem(rng)
    result = command("linear", 40 * data, matrix=1e3 * matrix, method="backproject")
    np.testing.assert_allclose(result.estimate, 4e4 * matrix.T @ data, atol=1e-5 * np.abs(result.estimate).max())
    assert result.summary["priors"] == []
    assert "sigma" not in result.summary["noise"]


def test_least_squares_is_weighted_and_skips_missing_data(command, rng):
    matrix, data = tall_problem(rng)
    data[5], deviation = np.nan, rng.uniform(0.2, 2, 90)
    seen = ~np.isnan(data)
    expected = np.linalg.lstsq((matrix / deviation[:, None])[seen], (data / deviation)[seen], rcond=None)[0]
    assert rms(command("linear", data, matrix=matrix, variance=deviation**2, method="lsq").estimate - expected) < 1e-3


def test_minimum_norm_is_nearest_to_the_guess(command, rng):
    matrix, data, guess = rng.normal(size=(12, 30)), rng.normal(size=12), rng.normal(size=30)
    x = command("linear", data, matrix=matrix, method="minnorm", guess=guess).estimate
    np.testing.assert_allclose(x, guess + np.linalg.pinv(matrix) @ (data - matrix @ guess), atol=1e-4)


def test_least_squares_stopped_early_is_the_krylov_solution(command, rng):
    matrix, data = tall_problem(rng)
    basis = np.array([np.linalg.matrix_power(matrix.T @ matrix, k) @ matrix.T @ data for k in range(3)]).T
    result = command("linear", data, matrix=matrix, method="lsq", iterations=3)
    assert rms(result.estimate - basis @ np.linalg.lstsq(matrix @ basis, data, rcond=None)[0]) < 1e-4
    assert "approximate" in result.summary


def test_the_inverse_filter_is_the_pseudo_inverse(command):
    psf, scene = np.full((1, 2), 0.5), steps((6, 8))
    matrix = dense.convolution(scene.shape, psf, "periodic")[0]
    data = (matrix @ scene.ravel()).reshape(scene.shape)
    x = command("deconv", data, psf=psf, boundary="periodic", method="inverse").estimate
    np.testing.assert_allclose(x.ravel(), np.linalg.pinv(matrix) @ data.ravel(), atol=1e-4)


@pytest.mark.parametrize("shape", [(33,), (10, 15), (4, 6, 5)])
def test_the_wiener_filter_from_spectra(command, rng, shape):
    data, psf, matrix, _ = blurred(rng, shape, "periodic", size=3)
    signal, noise = (np.abs(np.fft.fftn(rng.normal(size=shape))) ** 2 for _ in range(2))
    transfer = np.fft.fftn(2 * matrix[:, 0].reshape(shape))
    expected = np.fft.ifftn(np.fft.fftn(data) * transfer.conj() / (np.abs(transfer) ** 2 + noise / signal)).real
    options = {"signal_spectrum": signal, "noise_spectrum": noise, "keep_gain": True, "axes": "ZYX"[-len(shape) :]}
    x = command("deconv", data, psf=2 * psf, boundary="periodic", method="wiener", **options).estimate
    np.testing.assert_allclose(x, expected, atol=2e-4)


def test_flat_spectra_are_a_ridge(command, rng):
    matrix, data = tall_problem(rng)
    x = command("linear", data, matrix=matrix, method="wiener", signal_spectrum=2, noise_spectrum=3).estimate
    np.testing.assert_allclose(x, ridge(matrix, np.eye(45), 1.5) @ data, atol=1e-4)


@pytest.mark.parametrize(("method", "transform"), [("wiener", "laplacian"), ("tikhonov", "identity")])
def test_the_quadratic_methods_tune_themselves(command, rng, method, transform):
    data, psf, matrix, _ = blurred(rng, (12, 14), "periodic")
    bank = dense.filters(data.shape, transform, "periodic")
    sigma, scale = evidence_peak(matrix, data.ravel(), [bank])
    result = command("deconv", data, psf=psf, boundary="periodic", method=method)
    assert result.summary["priors"][0]["transform"] == transform
    assert (sigma_of(result), scale_of(result)) == pytest.approx((sigma, scale), rel=0.02)
    assert rms(result.estimate.ravel() - ridge(matrix, bank, (sigma / scale) ** 2) @ data.ravel()) < 0.02


@pytest.mark.parametrize("boundary", ["periodic", "zero", "unknown"])
def test_richardson_lucy(command, rng, boundary):
    data, psf, matrix, frame = blurred(rng, (9, 11), boundary, sigma=0.1, size=3)
    data[4, 4] = np.nan
    seen = ~np.isnan(data.ravel())
    matrix, counts = matrix[seen], data.ravel()[seen]
    x = np.full(frame.size, counts.sum() / matrix.sum())
    for _ in range(12):
        x *= matrix.T @ (counts / (matrix @ x + 0.2)) / matrix.sum(0)
    result = command(
        "deconv", data, psf=psf, boundary=boundary, method="rl", iterations=12, noise="poisson:background=0.2"
    )
    np.testing.assert_allclose(result.estimate.ravel(), x[frame.ravel()], rtol=2e-3)


def test_acceleration_gets_further(command):
    psf, scene = dense.bell((9, 9), 1.8), steps((24, 24))
    data = dense.blur(scene, psf)

    def misfit(**options):
        x = command("deconv", data, psf=psf, boundary="periodic", method="rl", **options).estimate
        assert x.min() > 0
        return rms(dense.blur(x, psf) - data)

    assert misfit(iterations=40, accelerate=True) < misfit(iterations=150)


def test_maximum_likelihood(command, rng):
    matrix, data = tall_problem(rng, 60, 12)
    positive = command("linear", data, matrix=matrix, method="ml", positive=True).estimate
    assert rms(positive - scipy.optimize.nnls(matrix, data)[0]) < 1e-3

    robust = command("linear", data, matrix=matrix, method="ml", noise="laplace").estimate
    sides = np.block([[matrix, -np.eye(60)], [-matrix, -np.eye(60)]])
    least = scipy.optimize.linprog(np.repeat([0, 1], [12, 60]), sides, np.append(data, -data), bounds=(None, None))
    assert np.abs(matrix @ robust - data).sum() < 1.001 * least.fun

    counts = rng.poisson(matrix @ rng.uniform(1, 5, 12)).astype(float)
    expected = descend(lambda x: np.sum(matrix @ x - counts * np.log(matrix @ x)), np.ones(12), (1e-9, None))
    assert rms(command("linear", counts, matrix=matrix, method="ml", noise="poisson").estimate - expected) < 5e-3


@pytest.mark.parametrize("guessed", [False, True])
def test_maximum_entropy(command, rng, guessed):
    """At the mode, log(x / m) = scale H'(y - H x) / sigma^2, and chi-square is the number of data."""
    data, psf, matrix, _ = blurred(rng, (60,), "periodic")
    guess = np.linspace(2, 7, 60) if guessed else None
    options = {"method": "maxent", "noise": "gaussian:sigma=0.3", "guess": guess}
    result = command("deconv", data, psf=psf, boundary="periodic", **options)
    residual = data - matrix @ result.estimate
    assert result.summary["priors"][0]["law"] == "entropy"
    assert rms(residual) == pytest.approx(0.3, rel=0.005)
    model = guess if guessed else data.mean()
    np.testing.assert_allclose(
        result.estimate, model * np.exp(scale_of(result) * matrix.T @ residual / 0.09), rtol=0.01
    )


def test_maximum_entropy_learns_the_noise(command, rng):
    data, psf, _, _ = blurred(rng, (30, 30), "unknown")
    result = command("deconv", data, psf=psf, method="maxent")
    assert sigma_of(result) == pytest.approx(0.3, rel=0.25)
    assert result.estimate.min() > 0


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"method": "inverse"}, "--boundary periodic and no missing data; use sample, vb"),
        ({"method": "lsq", "positive": True}, "bounds; use sample"),
        ({"method": "lsq", "noise": "student"}, "not Gaussian"),
        ({"method": "rl", "prior": "tv"}, "takes no prior"),
        ({"method": "rl", "bounds": "0,5"}, "only bound is 0"),
        ({"method": "ml", "noise": "student"}, "sigma can't be learned"),
        ({"method": "wiener", "prior": "tv"}, "only gaussian priors"),
        ({"method": "wiener", "signal_spectrum": 1}, "add --noise-spectrum"),
        ({"method": "wiener", "signal_spectrum": np.ones(7), "noise_spectrum": 1}, "has the shape 7"),
        ({"method": "wiener", "signal_spectrum": -np.ones(30), "noise_spectrum": 1}, "not negative"),
        ({"method": "maxent", "tune": "evidence"}, "no evidence"),
    ],
)
def test_refusals(command, rng, options, words):
    data, psf, _, _ = blurred(rng, (30,), "unknown")
    assert words in command.refusal("deconv", data, psf=psf, **options)


def test_richardson_lucy_refuses_negative_responses(command, rng):
    assert "negative" in command.refusal("linear", np.ones(20), matrix=rng.normal(size=(20, 10)), method="rl")
