"""The command scatter, on fields from an independent model."""

import json

import numpy as np
import pytest
import waves
from dense import assert_expectations, filters

SOURCES, RECEIVERS, HERTZ = waves.ring(8, 0.5), waves.ring(20, 0.4), [1.5e9, 3e9, 4.5e9]
SETUP = {"layout": json.dumps(waves.geometry(SOURCES, RECEIVERS)), "field": 0.1, "size": 16, "device": None}
MODEL = waves.Dense(16, 0.1, HERTZ, SOURCES, RECEIVERS)
OBJECT = (1.5 + 0.4j) * waves.rod(16, 0.2, -0.3, 0.45)


def measured(rng, contrast, share=0.01):
    fields = MODEL(contrast)
    sigma = share * fields.std()
    return waves.table(HERTZ, waves.noisy(rng, fields, sigma)), sigma


def error(found, truth):
    return np.linalg.norm(found - truth) / np.linalg.norm(truth)


@pytest.mark.parametrize("model", ["full", "born"])
def test_simulate_is_the_dense_model(command, model):
    options = {"layout": SETUP["layout"], "field": "10cm", "frequencies": "3GHz,1500MHz,4.5e9", "model": model}
    made = command("simulate", 1 + OBJECT, **options)
    found = np.loadtxt(made.folder / "data.csv", delimiter=",", skiprows=1)
    expected = waves.table(HERTZ, MODEL(OBJECT, born=model == "born"))
    assert (found[:, :3] == expected[:, :3]).all() and error(found[:, 3:], expected[:, 3:]) < 3e-4
    assert made.truth.dtype == np.complex64 and np.allclose(made.truth, 1 + OBJECT)


def test_a_strong_lossy_object_with_its_error_bars(command, rng):
    data, sigma = measured(rng, OBJECT)
    inside = OBJECT.real > 1.4
    result = command("scatter", data, method="laplace", regions=np.stack([inside, 2 * inside]), **SETUP)
    assert result.estimate.dtype == result.std.dtype == np.complex64 and result.estimate.shape == (16, 16)
    assert error(result.estimate - 1, OBJECT) < 0.15
    for part in (np.real, np.imag):
        assert np.mean((part(result.lower) < part(1 + OBJECT)) & (part(1 + OBJECT) < part(result.upper))) > 0.93
    summary = result.summary
    assert "Laplace" in summary["approximate"] and summary["solver"] == "gauss-newton"
    assert summary["noise"]["sigma"]["mean"] == pytest.approx(sigma, rel=0.1)
    assert max(summary["chosen"]["noise"]["redundancies"]) < 1.3
    for region, part in zip(summary["regions"], (np.real, np.imag), strict=True):
        total = region["total"]
        assert total["lower"] < total["mean"] < total["upper"]
        assert total["mean"] == pytest.approx(part(1 + OBJECT)[inside].sum(), abs=4 * total["std"])


def test_the_mode_is_where_the_true_gradient_vanishes(command, rng):
    data, sigma = measured(rng, OBJECT, 0.05)
    options = {"prior": "gaussian:hessian:scale=0.3", "noise": f"gaussian:sigma={sigma}", "method": "map"}
    mode = command("scatter", data, **options, **SETUP).estimate.astype(complex) - 1
    bank = filters((16, 16), "hessian", "zero")

    def energy(contrast):
        misfit = waves.table(HERTZ, MODEL(contrast))[:, 3:] - data[:, 3:]
        return np.sum(misfit**2) / (2 * sigma**2) + np.sum(np.abs(bank @ contrast.ravel()) ** 2) / (2 * 0.3**2)

    for way in (mode, waves.noisy(rng, 0 * mode, 1), 1j * np.ones_like(mode)):
        behind, here, ahead = (energy(mode + step * way) for step in (-1e-4, 0, 1e-4))
        assert (ahead - behind) ** 2 / (8 * (ahead + behind - 2 * here)) < 0.01  # the fall along this line


def test_errors_of_the_model_are_not_fitted(command, rng):
    """Each source is 10% off in gain and phase, which an exact model would explain with ripples."""
    fields = MODEL(OBJECT) * waves.noisy(rng, np.ones((3, 8, 1)), 0.07)
    data = waves.table(HERTZ, waves.noisy(rng, fields, 0.002 * fields.std()))
    result = command("scatter", data, method="map", **SETUP)
    assert min(result.summary["chosen"]["noise"]["redundancies"]) > 1.5
    assert error(result.estimate - 1, OBJECT) < 0.3


@pytest.mark.parametrize(("bounds", "top"), [({"positive": True}, np.inf), ({"bounds": "1,2.4"}, 2.4)])
def test_bounds(command, rng, bounds, top):
    estimate = command("scatter", measured(rng, OBJECT, 0.05)[0], method="map", **bounds, **SETUP).estimate
    assert estimate.real.min() == 1 and estimate.imag.min() == 0 and estimate.real.max() <= top + 1e-6
    assert error(estimate - 1, OBJECT) < 0.2


@pytest.mark.parametrize(
    "prior",
    [
        "gaussian:identity:scale=0.5",
        "tv:scale=0.2",
        "heavy:edges",
        pytest.param(["gaussian:dx", "laplace:identity"], marks=pytest.mark.slow),
    ],
)
def test_other_priors_reach_the_noise(command, rng, prior):
    data, sigma = measured(rng, OBJECT, 0.05)
    result = command("scatter", data, method="map", prior=prior, **SETUP)
    assert result.summary["noise"]["sigma"]["mean"] == pytest.approx(sigma, rel=0.1)


def test_ultrasound_from_plane_waves_in_a_background(command):
    layout = {"sources": {"plane_waves": 10}, "receivers": {"ring": 30, "radius": 0.05}, "speed": 1500, "background": 2}
    options = {"layout": json.dumps(layout), "field": "12mm"}
    made = command("simulate", "rods", size="40,40", contrast=-0.4, frequencies="150kHz,250kHz", **options)
    estimate = command("scatter", made.folder / "data.csv", size=20, method="map", device=None, **options).estimate
    assert made.truth.real.min() == pytest.approx(1.6) and made.truth[0, 0] == 2
    assert error(estimate - 2, made.truth.reshape(20, 2, 20, 2).mean((1, 3)) - 2) < 0.2


BORN = [{"method": name} for name in ("vb", "em", "laplace", "jmap", "tikhonov", "wiener", "maxent")] + [
    {"method": "lsq", "iterations": 10},
    {"method": "map", "prior": "laplace:wavelet"},
    {"method": "map", "prior": "tv", "positive": True},
    {"method": "map", "prior": "gaussian:gradient", "guess": np.full((16, 16), 1 + 0j)},
    {"draws": 20, "warmup": 20},
    {"draws": 20, "warmup": 20, "prior": "potts:identity:classes=3"},
]


@pytest.mark.parametrize("options", BORN, ids=lambda options: "-".join(map(str, options.values()))[:30])
def test_borns_model_takes_the_linear_methods(command, rng, options):
    result = command("scatter", measured(rng, OBJECT / 50, 0.1)[0], model="born", status=(0, 3), **options, **SETUP)
    assert error(result.estimate - 1, OBJECT / 50) < 0.55 and "outside its range" not in result.stderr


def test_potts_shares_its_coupling_between_the_two_axes_of_space(command, rng):
    options = {"model": "born", "prior": "potts:identity", "draws": 4, "warmup": 4, "status": (0, 3)}
    summary = command("scatter", measured(rng, OBJECT / 50, 0.1)[0], **options, **SETUP).summary
    assert summary["priors"][0]["coupling"]["mean"] == 1.5


def test_born_says_when_it_is_outside_its_range(command, rng):
    result = command("scatter", measured(rng, OBJECT)[0], model="born", method="tikhonov", **SETUP)
    assert any("outside its range" in note for note in result.summary["notes"])


def test_a_false_peak_is_not_converged(command):
    made = command("simulate", "rods", size="32,32", contrast=8, frequencies="4GHz", layout=SETUP["layout"], field=0.1)
    result = command("scatter", made.folder / "data.csv", method="map", status=(3,), **SETUP | {"size": 32})
    assert "add lower frequencies" in result.stderr


def test_a_large_grid_defaults_to_laplace(command, rng):
    summary = command("scatter", measured(rng, OBJECT, 0.1)[0], **SETUP | {"size": 36, "draws": 4}).summary
    assert summary["method"] == "laplace" and "--method sample" in summary["notes"][0]


@pytest.mark.slow
def test_the_sampler_draws_the_posterior_of_the_full_model(command, rng):
    """The truth is importance sampling from the prior, which the noisy data only bend."""
    sources, receivers, scale = waves.ring(2, 0.5), waves.ring(3, 0.4), 0.45
    model = waves.Dense(4, 0.1, [1.9e9], sources, receivers)
    prior = waves.noisy(rng, np.zeros((60_000, 4, 4)), scale)
    sigma = model(prior, born=True).std()
    data = waves.noisy(rng, model(np.full((4, 4), 0.2 + 0.1j)), sigma)

    def moments(contrast):
        mean = contrast.mean((-1, -2))
        return np.stack([mean.real, mean.imag, mean.real**2, mean.real * mean.imag, contrast[..., 1, 2].real], -1)

    def expected(born):
        energy = np.sum(np.abs(model(prior, born) - data) ** 2, (1, 2, 3)) / (2 * sigma**2)
        weights = np.exp(energy.min() - energy)
        assert weights.sum() ** 2 / np.sum(weights**2) > 3000
        return np.average(moments(prior), 0, weights)

    options = {"prior": f"gaussian:identity:scale={scale}", "noise": f"gaussian:sigma={sigma}", "draws": 1000}
    setup = SETUP | {"layout": json.dumps(waves.geometry(sources, receivers)), "size": 4}
    result = command("scatter", waves.table([1.9e9], data), save_draws=True, **options, **setup)
    assert result.summary["method"] == "sample" and "approximate" not in result.summary
    series = moments(result.draws[:, :, 0] - 1 + 1j * result.draws[:, :, 1])
    assert_expectations(series, expected(born=False), 0.015)
    with pytest.raises(AssertionError, match="is off by"):
        assert_expectations(series, expected(born=True), 0.015)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"size": 8}, "give --size 10 or more"),
        ({"field": 1e-4}, "wavelengths across"),
        ({"field": "wide"}, "give a length"),
        ({"method": "vb"}, "not linear; use sample, laplace, map"),
        ({"prior": "potts:identity"}, "hidden labels"),
        ({"method": "map", "tune": "gcv"}, "by the evidence"),
        ({"bounds": "2,3"}, "leave out the background"),
        ({"frequencies": "2GHz"}, "no row at 2e+09 Hz"),
    ],
)
def test_refusals(command, rng, options, message):
    assert message in command.refusal("scatter", measured(rng, OBJECT)[0], **SETUP | options)


def test_the_fields_count_towards_the_memory_limit(command, rng):
    """At this size they alone are over the limit, and all else is well under it."""
    options = SETUP | {"size": 400, "method": "map", "memory": "400M"}
    assert "--memory" in command.refusal("scatter", measured(rng, OBJECT)[0], **options)


def test_a_field_that_does_not_converge_is_an_error(command, rng):
    options = {"layout": SETUP["layout"], "field": 0.1, "frequencies": "9GHz"}
    assert "did not converge" in command.refusal("simulate", rng.uniform(1, 300, (32, 32)), **options)
