import numpy as np
import pytest
from scipy.ndimage import gaussian_filter


@pytest.fixture
def bell():
    """A Gaussian PSF."""

    def make(width=1.5, rank=2, side=9):
        kernel = np.exp(-((np.indices((side,) * rank) - side // 2) ** 2).sum(0) / (2 * width**2))
        return kernel / kernel.sum()

    return make


@pytest.fixture
def blobs(rng):
    """Smooth data of any shape, with unit noise."""

    def make(*shape):
        smooth = gaussian_filter(rng.normal(size=shape), 2, mode="wrap")
        return (50 + 15 * smooth / smooth.std() + rng.normal(size=shape)).astype(np.float32)

    return make
