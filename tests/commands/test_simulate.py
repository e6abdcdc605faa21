import dense
import numpy as np
import pytest
from scipy import io, sparse, stats

COUNT = 20000
NOISES = {
    "gaussian:sigma=2": stats.norm(scale=2),
    "laplace:sigma=2": stats.laplace(scale=2),
    "student:sigma=2,shape=3": stats.t(3, scale=2),
    "cauchy:sigma=2": stats.cauchy(scale=2),
    "heavy:sigma=2,shape=1.5": stats.t(2, scale=2 / np.sqrt(2)),
    "gg:sigma=2,shape=0.7": stats.gennorm(0.7, scale=2),
    "elastic:sigma=2,shape=0": stats.laplace(scale=2),
    "hyperbolic:sigma=2,shape=0.5,order=-0.5": stats.norminvgauss(0.5, 0, scale=1),
    "huber:sigma=2,shape=50": stats.norm(scale=2),
}


def noisy(command, level, noise):
    return command("simulate", np.full(COUNT, float(level)), psf=np.ones(1), noise=noise).data


@pytest.mark.parametrize("noise", NOISES)
def test_noise_follows_its_law(command, rng, noise):
    assert stats.ks_2samp(noisy(command, 10, noise) - 10, NOISES[noise].rvs(3 * COUNT, rng)).pvalue > 1e-5


def test_noise_that_is_a_sum_or_skewed(command, rng):
    sums = 2 * (rng.normal(size=COUNT) + rng.laplace(0, 1 / 0.8, COUNT))
    assert stats.ks_2samp(noisy(command, 0, "logerf:sigma=2,shape=0.8"), sums).pvalue > 1e-5
    # A law is that of the prediction minus the datum.
    skewed = stats.genhyperbolic(1, 1, 0.5).rvs(COUNT, random_state=rng)
    assert stats.ks_2samp(-noisy(command, 0, "skewed:sigma=1,shape=1,skew=0.5"), skewed).pvalue > 1e-5


@pytest.mark.parametrize("mean", [0.3, 12, 17.5, 300, 5e4, 4e6])
def test_counts(command, rng, mean):
    counts = noisy(command, 2 * mean - 0.25, "poisson:gain=2,background=0.25") / 2
    law = stats.poisson(mean)
    assert stats.kstest(law.cdf(counts) - rng.random(COUNT) * law.pmf(counts), "uniform").pvalue > 1e-5


def test_camera(command):
    data = noisy(command, 150, "camera:sigma=3,gain=2,offset=100")
    assert data.mean() == pytest.approx(150, abs=0.4)
    assert data.var() == pytest.approx(9 + 2 * 50, rel=0.05)


def test_planes_have_their_own_noise(command):
    data = command("simulate", np.zeros((2, 3000)), psf=np.ones(1), noise="gaussian:sigma=1").data
    assert abs(np.corrcoef(data)[0, 1]) < 0.1


@pytest.mark.parametrize("zoom", [1, 2, 3])
def test_structured_illumination(command, rng, zoom):
    scene, patterns, psf = rng.random((12, 18)), rng.random((4, 12, 18)), dense.bell((4, 5), 1)
    frames = [dense.binning(scene.shape, zoom) @ dense.blur(scene * p, psf, "unknown").ravel() for p in patterns]
    result = command("simulate", scene, psf=psf, patterns=patterns, zoom=zoom)
    np.testing.assert_allclose(result.data, np.reshape(frames, (4, 12 // zoom, 18 // zoom)), atol=1e-6)


def test_matrices(command, rng):
    scenes, matrix = rng.random((2, 12)), rng.normal(size=(7, 12)) * (rng.random((7, 12)) < 0.4)
    io.mmwrite("matrix.mtx", sparse.coo_matrix(matrix))
    for given in (matrix, "matrix.mtx"):
        np.testing.assert_allclose(command("simulate", scenes, matrix=given).data, scenes @ matrix.T, atol=1e-5)
    result = command("simulate", scenes[0].reshape(3, 4), matrix=matrix)
    np.testing.assert_allclose(result.data, matrix @ scenes[0], atol=1e-5)


@pytest.mark.parametrize("shape", [(200,), (40, 50), (10, 20, 30)])
@pytest.mark.parametrize("phantom", ["shapes", "shepp-logan", "stars"])
def test_phantoms(command, phantom, shape):
    psf = dense.bell((3,) * len(shape), 1)
    result = command("simulate", phantom, size="x".join(map(str, shape)), psf=psf, format="npy")
    assert result.truth.shape == shape
    assert -1e-4 <= result.truth.min() < 20 < result.truth.max() <= 100.001
    np.testing.assert_allclose(result.data, dense.blur(result.truth, psf, "unknown"), atol=1e-3)


def test_refusals(command):
    scene, psf = np.arange(-3.0, 9), np.ones(3)
    assert "sigma=2" in command.refusal("simulate", scene, psf=psf, noise="gaussian")
    assert "negative" in command.refusal("simulate", scene, psf=psf, noise="poisson")
    assert "NaN" in command.refusal("simulate", scene * np.nan, psf=psf)
    assert "leave one out" in command.refusal("simulate", scene, psf=psf, matrix=np.eye(12))
    assert "memory" in command.refusal("simulate", "stars", psf=psf, size="100000,100000")
