"""Values without a closed-form constant, against data drawn from the prior itself."""

import numpy as np
import pytest

ONE = np.ones((1, 1))
OPTIONS = {"psf": ONE, "boundary": "periodic", "noise": "gaussian:sigma=0.05", "status": (0, 3)}


def prior_draw(rng, potential, scales, size=48, sweeps=1500):
    """Checkerboard Metropolis on exp(-sum of potential(difference / scale))."""
    x, black = np.zeros((size, size)), np.indices((size, size)).sum(axis=0) % 2 == 0

    def energy(values):
        pairs = [(axis, shift) for axis in (0, 1) for shift in (-1, 1)]
        return sum(potential((values - np.roll(x, shift, axis)) / scales[axis]) for axis, shift in pairs)

    for sweep in range(2 * sweeps):
        trial = x + rng.normal(0, 1.5 * min(scales), x.shape)
        accept = np.log(rng.random(x.shape)) < energy(x) - energy(trial)
        x = np.where(accept & (black == sweep % 2), trial, x)
    return x + rng.normal(0, 0.05, x.shape)


@pytest.mark.slow
def test_the_scales_of_a_laplace_sum_are_found_and_stay_put(command, rng):
    data = prior_draw(rng, np.abs, (1, 3))
    short, long = (command("deconv", data, prior=["laplace:dy", "laplace:dx"], draws=n, **OPTIONS) for n in (20, 200))
    for term, truth in enumerate((1, 3)):
        found = [result.summary["priors"][term]["scale"]["mean"] for result in (short, long)]
        assert found[1] == pytest.approx(truth, rel=0.15)
        assert found[0] == pytest.approx(found[1], rel=0.02)


@pytest.mark.slow
def test_one_scale_of_a_sum_is_found_beside_a_given_one(command, rng):
    data = prior_draw(rng, np.abs, (1, 3))
    priors = command("deconv", data, prior=["laplace:dy:scale=1", "laplace:dx"], draws=20, **OPTIONS).summary["priors"]
    assert priors[0]["scale"] == {"mean": 1}
    assert priors[1]["scale"]["mean"] == pytest.approx(3, rel=0.15)


@pytest.mark.slow
def test_a_shape_on_several_filters_is_found(command, rng):
    data = prior_draw(rng, lambda t: 0.8 * np.log1p(t**2), (1, 1), size=64)
    prior = command("deconv", data, prior="heavy:gradient:shape=learn", draws=50, **OPTIONS).summary["priors"][0]
    assert prior["shape"]["mean"] == pytest.approx(0.8, rel=0.2)
    assert prior["scale"]["mean"] == pytest.approx(1, rel=0.25)
