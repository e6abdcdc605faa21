"""--method map with every value given, against minimisers in NumPy and SciPy."""

import dense
import numpy as np
import pytest
import scipy.fft
import scipy.optimize
from textbook import POTENTIALS, blurred, descend, l1_minimum, noise, prior, ridge, rms, steps, tall_problem

GAUSSIAN = "gaussian:sigma=0.3"
SMOOTH = ["huber:shape=0.5", "hyperbolic:shape=0.5", "logerf:shape=0.7", "skewed:shape=0.5,skew=0.4"]


def assert_minimum(energy, x, bounds=None, tolerance=2e-3):
    """SciPy, set down at x, stays there."""
    x = x.astype(float).ravel()
    assert rms(descend(energy, x, bounds) - x) < tolerance * x.std()


@pytest.mark.parametrize("shape", [(40,), (9, 12), (5, 6, 7)])
@pytest.mark.parametrize("boundary", ["periodic", "zero"])
def test_a_gaussian_mode_is_exact(command, rng, shape, boundary):
    data, psf, matrix, _ = blurred(rng, shape, boundary, size=3)
    data.flat[7] = np.nan
    seen = ~np.isnan(data.ravel())
    expected = ridge(matrix[seen], dense.filters(shape, "hessian", boundary), 0.3**2 / 4) @ data.ravel()[seen]
    axes = "ZYX"[-len(shape) :]
    options = {"method": "map", "noise": GAUSSIAN, "prior": "gaussian:hessian:scale=2", "axes": axes}
    result = command("deconv", data, psf=psf, boundary=boundary, **options)
    assert np.abs(result.estimate.ravel() - expected).max() < 1e-4


@pytest.mark.parametrize("law", sorted(set(POTENTIALS) - {"gamma:shape=3", "beta:a=2,b=3", "gg:shape=0.7"}))
@pytest.mark.parametrize("boundary", ["periodic", "zero"])
def test_every_prior_on_differences(command, rng, law, boundary):
    data, psf, matrix, _ = blurred(rng, (30,), boundary)
    bank = dense.filters((30,), "gradient", boundary) / 0.4
    options = {"method": "map", "noise": GAUSSIAN, "prior": prior(law, "gradient", 0.4)}
    x = command("deconv", data, psf=psf, boundary=boundary, **options).estimate
    if law == "laplace":
        assert rms(x - l1_minimum(matrix / 0.3, data / 0.3, bank)) < 2e-3
    elif law.startswith("elastic"):
        stacked = np.vstack([matrix / 0.3, bank * 0.5**0.5]), np.pad(data / 0.3, (0, 30))
        assert rms(x - l1_minimum(*stacked, bank)) < 2e-3
    else:
        assert_minimum(lambda x: np.sum((matrix @ x - data) ** 2) / 0.18 + POTENTIALS[law](bank @ x).sum(), x)


@pytest.mark.parametrize(("law", "high"), [("gamma:shape=3", None), ("beta:a=2,b=3", 12 - 1e-9)])
def test_priors_on_positive_values(command, rng, law, high):
    data, psf, matrix, _ = blurred(rng, (30,), "periodic", sigma=1)
    options = {"method": "map", "noise": "gaussian:sigma=1", "prior": prior(law, "identity", 12)}
    x = command("deconv", data, psf=psf, boundary="periodic", **options).estimate
    assert_minimum(lambda x: np.sum((matrix @ x - data) ** 2) / 2 + POTENTIALS[law](x / 12).sum(), x, (1e-9, high))


def test_a_cusp_finds_the_flat_pieces(command, rng):
    truth, psf = np.repeat([1.0, 6, 3], 12), dense.bell((5,), 0.9)
    data = dense.blur(truth, psf) + rng.normal(0, 0.1, 36)
    options = {"method": "map", "noise": "gaussian:sigma=0.1", "prior": "gg:gradient:scale=0.02,shape=0.7"}
    x = command("deconv", data, psf=psf, boundary="periodic", **options).estimate
    assert rms(x - truth) < 0.06
    assert (np.abs(np.diff(x)) > 0.01).sum() == 2


@pytest.mark.parametrize("law", [*SMOOTH, "student:shape=3", "gg:shape=1.3"])
def test_every_noise(command, rng, law):
    matrix, data = tall_problem(rng, 50, 25)
    data[::9] += 4
    bank = dense.filters((25,), "gradient", "none") / 0.2
    options = {"method": "map", "noise": noise(law, 0.3), "prior": "gaussian:gradient:scale=0.2"}
    result = command("linear", data, matrix=matrix, **options)
    assert_minimum(
        lambda x: POTENTIALS[law]((matrix @ x - data) / 0.3).sum() + np.sum((bank @ x) ** 2) / 2, result.estimate
    )
    assert result.outliers[::9].min() > np.median(result.outliers)


@pytest.mark.parametrize("solver", ["admm", "lbfgs", "legend"])
@pytest.mark.parametrize("law", SMOOTH)
def test_the_solvers_agree_under_a_variance_map(command, rng, solver, law):
    data, psf, matrix, _ = blurred(rng, (30,), "periodic")
    variance = rng.uniform(0.02, 0.3, 30)
    bank = dense.filters((30,), "gradient", "periodic") / 0.3
    options = {"method": "map", "noise": "gaussian:sigma=1", "prior": prior(law, "gradient", 0.3), "solver": solver}
    result = command("deconv", data, psf=psf, boundary="periodic", variance=variance, **options)
    assert result.summary["solver"] == solver
    assert_minimum(
        lambda x: np.sum((matrix @ x - data) ** 2 / variance) / 2 + POTENTIALS[law](bank @ x).sum(), result.estimate
    )


@pytest.mark.parametrize("solver", ["admm", "lbfgs", "legend"])
@pytest.mark.parametrize("boundary", ["periodic", "zero"])
def test_every_solver_takes_a_problem_that_is_gaussian_throughout(command, rng, solver, boundary):
    data, psf, matrix, _ = blurred(rng, (400,), boundary)
    expected = ridge(matrix, dense.filters((400,), "gradient", boundary), 0.3**2 / 4) @ data
    options = {"method": "tikhonov", "noise": GAUSSIAN, "prior": "gaussian:gradient:scale=2", "solver": solver}
    result = command("deconv", data, psf=psf, boundary=boundary, **options)
    assert rms(result.estimate - expected) < 2e-3 * expected.std()


def test_the_edge_map_marks_the_jumps(command, rng):
    truth, psf = np.repeat([1.0, 6], 15), dense.bell((3,), 0.6)
    data = dense.blur(truth, psf) + rng.normal(0, 0.1, 30)
    options = {"noise": "gaussian:sigma=0.1", "prior": "huber:gradient:scale=0.1", "solver": "legend"}
    edges = command("deconv", data, psf=psf, boundary="periodic", method="map", **options).edges
    assert set(np.argsort(edges)[-2:]) == {14, 29}


def test_total_variation_meets_its_dual(command, rng):
    """Denoising by Chambolle's projection, with momentum."""
    data = steps((10, 12)) + rng.normal(0, 0.5, (10, 12))
    bank, weight = dense.filters(data.shape, "gradient", "periodic"), 0.25 / 0.4
    dual = ahead = np.zeros(len(bank))
    for k in range(5000):
        moved = (ahead + bank @ (data.ravel() - weight * bank.T @ ahead) / (8 * weight)).reshape(2, -1)
        before, dual = dual, (moved / np.maximum(np.hypot(*moved), 1)).ravel()
        ahead = dual + k / (k + 3) * (dual - before)
    options = {"method": "map", "noise": "gaussian:sigma=0.5", "prior": "tv:scale=0.4", "boundary": "periodic"}
    x = command("deconv", data, psf=np.ones((1, 1)), **options).estimate
    assert rms(x.ravel() - (data.ravel() - weight * bank.T @ dual)) < 2e-3


def test_a_sum_around_a_guess(command, rng):
    matrix, data = tall_problem(rng)
    guess, bank = rng.normal(0, 0.3, 45), dense.filters((45,), "gradient", "none")
    priors = ["gaussian:identity:scale=0.5", "laplace:gradient:scale=0.05", "laplace:identity:scale=0.1"]
    x = command("linear", data, matrix=matrix, method="map", noise=GAUSSIAN, prior=priors, guess=guess).estimate
    stacked = np.vstack([matrix / 0.3, np.eye(45) / 0.5]), np.pad((data - matrix @ guess) / 0.3, (0, 45))
    assert rms(x - guess - l1_minimum(*stacked, np.vstack([bank / 0.05, np.eye(45) / 0.1]))) < 1e-3


def test_l1_has_exact_zeros(command, rng):
    matrix, data = tall_problem(rng)
    x = command(
        "linear", data, matrix=matrix, method="map", noise=GAUSSIAN, prior="laplace:identity:scale=0.002"
    ).estimate
    expected = l1_minimum(matrix / 0.3, data / 0.3, np.eye(45) / 0.002)
    assert 5 < (x == 0).sum() == (np.abs(expected) < 1e-7).sum()


def test_l1_on_an_orthonormal_basis_is_a_soft_threshold(command, rng):
    data = steps((32,)) + rng.normal(0, 0.3, 32)
    options = {"method": "map", "noise": GAUSSIAN, "prior": "laplace:dct:scale=0.2", "boundary": "zero"}
    x = command("deconv", data, psf=np.ones(1), **options).estimate
    terms = scipy.fft.dct(data, norm="ortho")
    assert rms(x - scipy.fft.idct(terms - np.clip(terms, -0.45, 0.45), norm="ortho")) < 1e-3


@pytest.mark.parametrize("solver", ["admm", "lbfgs"])
@pytest.mark.parametrize("boundary", ["periodic", "zero"])
def test_bounds_are_constraints(command, rng, solver, boundary):
    data, psf, matrix, _ = blurred(rng, (8, 9), boundary)
    stacked = np.vstack([matrix / 0.3, dense.filters((8, 9), "gradient", boundary) / 3])
    expected = scipy.optimize.lsq_linear(stacked, np.pad(data.ravel() / 0.3, (0, 144)), (2, 8), "bvls").x
    options = {"method": "map", "noise": GAUSSIAN, "prior": "gaussian:gradient:scale=3", "solver": solver}
    x = command("deconv", data, psf=psf, boundary=boundary, bounds="2,8", **options).estimate
    assert (x.min(), x.max()) == pytest.approx((2, 8), abs=1e-6)
    assert rms(x.ravel() - expected) < 3e-3


@pytest.mark.parametrize("law", ["huber:shape=0.5", "student:shape=3"])
@pytest.mark.parametrize("boundary", ["periodic", "zero"])
def test_counts_with_a_gain_and_a_background(command, rng, law, boundary):
    psf = dense.bell((5,), 0.9)
    matrix, bank = dense.convolution((30,), psf, boundary)[0], dense.filters((30,), "gradient", boundary) / 2
    counts = rng.poisson((matrix @ (3 * np.maximum(steps((30,)) - 3, 0)) + 0.5) / 2)
    options = {"method": "map", "noise": "poisson:gain=2,background=0.5", "prior": prior(law, "gradient", 2)}
    x = command("deconv", 2.0 * counts, psf=psf, boundary=boundary, **options).estimate

    def energy(x):
        mean = (matrix @ x + 0.5) / 2
        return np.sum(mean - counts * np.log(mean)) + POTENTIALS[law](bank @ x).sum()

    assert x.min() == 0
    assert_minimum(energy, x, (0, None))


@pytest.mark.parametrize("law", ["gaussian", "laplace"])
def test_saturated_data_only_say_at_least(command, rng, law):
    truth, psf = 2 + 10 * np.exp(-(((np.arange(40) - 20) / 5) ** 2)), dense.bell((9,), 2)
    data = np.minimum(dense.blur(truth, psf) + rng.normal(0, 0.05, 40), 8)
    options = {"method": "map", "noise": "gaussian:sigma=0.05", "prior": f"{law}:hessian:scale=0.3"}
    x = command("deconv", data, psf=psf, saturation=8, **options).estimate
    assert dense.blur(x, psf)[data == 8].min() > 7.8
    assert rms(x - truth) < 0.5 * rms(command("deconv", data, psf=psf, **options).estimate - truth)


@pytest.mark.parametrize("law", ["tv", "heavy:edges"])
def test_units_change_nothing(command, rng, law):
    data, psf, _, _ = blurred(rng, (12, 14), "unknown")
    results = [
        command(
            "deconv", data * u, psf=psf, method="map", noise=f"gaussian:sigma={0.3 * u}", prior=f"{law}:scale={0.8 * u}"
        ).estimate
        / u
        for u in (1, 3e-7, 7e5)
    ]
    assert np.ptp(results, axis=0).max() < 0.03


def test_a_short_descent_says_so(command, rng):
    data, psf, _, _ = blurred(rng, (12, 14), "unknown")
    result = command(
        "deconv", data, psf=psf, method="map", noise=GAUSSIAN, prior="tv:scale=1", iterations=3, status=(3,)
    )
    assert not result.summary["converged"]
    assert "--iterations" in result.stderr


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"prior": "gamma:identity:shape=0.5"}, "no mode; use sample"),
        ({"prior": "bernoulli-gaussian:identity"}, "hidden labels"),
        ({"prior": "tv:scale=1", "solver": "legend"}, "corner"),
        ({"prior": "huber:gradient", "solver": "legend", "positive": True}, "bounds"),
        ({"prior": "gg:gradient:shape=0.5", "solver": "admm"}, "below 1"),
    ],
)
def test_refusals(command, rng, options, words):
    data, psf, _, _ = blurred(rng, (30,), "zero")
    assert words in command.refusal("deconv", data, psf=psf, method="map", noise=GAUSSIAN, **options)


@pytest.mark.slow
def test_a_margin_that_is_hardly_seen_does_not_keep_a_solve_from_ending(command, rng):
    response = np.exp(-np.arange(170) / 24)
    data = dense.blur(5 * steps((480,)), response / response.sum(), "unknown", 0) + rng.normal(0, 0.3, 480)
    for scale in (3, 13, 100):
        options = {"method": "map", "noise": GAUSSIAN, "prior": f"gaussian:gradient:scale={scale}"}
        assert command("deconv", data, psf=response, psf_origin=0, **options).summary["iterations"] < 10000


@pytest.mark.slow
def test_total_variation_ends_on_every_trace_although_it_reaches_rounding(command, rng):
    walks = np.cumsum(rng.normal(size=(200, 200)) * np.where(rng.random((200, 200)) < 0.05, 1, 0.05), axis=1)
    psf = dense.bell((15,), 2)
    data = np.array([dense.blur(walk, psf, "unknown") for walk in walks])
    data += rng.normal(0, 0.05, data.shape)
    options = {"method": "map", "noise": "gaussian:sigma=0.05", "prior": "laplace:gradient:scale=0.15"}
    planes = command("deconv", data, psf=psf, **options).summary["planes"]
    assert all(plane["converged"] for plane in planes)
