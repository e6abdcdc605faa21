"""Trajectories that feel the data only at some of their stages, on a posterior that is a product of known ones."""

import numpy as np
import pytest


@pytest.mark.slow
@pytest.mark.parametrize("low", [-12, 0])
def test_the_posterior_is_kept(command, low):
    levels, copies, sigma, scale = np.array([-1.0, 0.3, 2.5]), 700, 1.2, 0.7
    x = np.linspace(low, 12, 6001)[:, None]
    weights = np.exp(-((x - levels) ** 2) / (2 * sigma**2) - abs(x) / scale)
    weights[0] /= 2
    weights /= weights.sum(0)
    result = command(
        "deconv",
        np.tile(levels, copies),
        psf=np.ones(1),
        boundary="periodic",
        noise=f"gaussian:sigma={sigma}",
        prior=f"laplace:identity:scale={scale}",
        sampler="hmc",
        draws=300,
        save_draws=True,
        **({"positive": True} if low == 0 else {}),
    )
    assert result.summary["hmc"]["data_every"] > 1
    draws = result.draws.reshape(-1, len(levels))
    for feature in (lambda x: x, abs, np.square):
        np.testing.assert_allclose(feature(draws).mean(0, float), (weights * feature(x)).sum(0), rtol=0.01, atol=0.003)
