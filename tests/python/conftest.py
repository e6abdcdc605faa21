import warnings

import numpy as np
import pytest

import wellposed


@pytest.fixture
def psf():
    """Lopsided, so that a flip or a transpose shows."""
    return np.array([[0, 1, 0, 0, 0], [1, 8, 4, 2, 1], [0, 2, 1, 0, 0]]) / 20


@pytest.fixture
def image(rng):
    return np.cumsum(rng.normal(size=(12, 16)), axis=1)


@pytest.fixture
def brief():
    """Options for a run of a few milliseconds, which needs no chain."""
    model = {"prior": "gaussian:laplacian:scale=2", "noise": "gaussian:sigma=0.5", "boundary": "periodic"}
    return model | {"threads": 1, "seed": 0}


@pytest.fixture(autouse=True)
def short_chains_are_meant():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", wellposed.ConvergenceWarning)
        yield
