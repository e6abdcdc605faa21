import pytest
from scipy import ndimage

pytest.register_assert_rewrite("sim_frames")

from sim_frames import PLACES  # noqa: E402


@pytest.fixture
def scene(rng):
    return 300 * ndimage.gaussian_filter(rng.exponential(size=PLACES.shape[1:]) ** 2, 0.8) / 2
