"""`compare` puts the prior that made the scene first."""

import numpy as np
import pytest
from dense import bell, blur

PSF = bell((7,), 1)
PRIORS = ["gaussian:laplacian", "gaussian:gradient+gaussian:identity:scale=1e+4", "cauchy:gradient"]


@pytest.mark.slow
@pytest.mark.parametrize("best", [0, 2])
def test_the_right_prior_wins(command, rng, best):
    smooth = 50 * np.sin(np.arange(3000) / 40) + 30 * np.sin(np.arange(3000) / 17)
    steps = np.repeat(rng.normal(0, 20, 100), 30)
    data = blur(steps if best else smooth, PSF) + rng.normal(0, 1, 3000)
    result = command("compare", data, psf=PSF, prior=PRIORS, noise="gaussian", draws=100, no_report=None, status=(0, 3))
    ranking = result.summary["ranking"]
    assert [entry["prior"] for entry in ranking][0] == PRIORS[best]
    assert ranking[0]["behind_best"]["mean"] == 0
    assert ranking[-1]["behind_best"]["mean"] > 3 * ranking[-1]["behind_best"]["std"]
    assert 0.8 < ranking[0]["loss"]["mean"] < 1.8
    assert PRIORS[best] in result.stderr.splitlines()[0]


def test_a_bad_candidate_is_refused_before_any_work(command, rng):
    message = command.refusal("compare", rng.normal(size=200), psf=PSF, prior=["tv", "tv+gausian:dx"], no_report=None)
    assert "gausian" in message
