import gc
import pickle

import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import wellposed
from wellposed._library import lib


@pytest.fixture(autouse=True)
def no_windows():
    plt.switch_backend("agg")
    yield
    plt.close("all")


def pictures(figure):
    figure.canvas.draw()
    return {axes.get_title(): axes.images[0].get_array() for axes in figure.axes if axes.images}


def test_arrays_by_name_and_pickling(image, psf, brief):
    result = pickle.loads(pickle.dumps(wellposed.deconv(image, psf, **brief)))
    assert result.converged and result["std"] is result.std and "std" in result and "std" in dir(result)
    with pytest.raises(AttributeError, match="has no truth; it has estimate"):
        _ = result.truth


def test_an_array_keeps_its_job_until_it_goes(monkeypatch, image, psf, brief):
    freed, free = [], lib.wp_job_free
    monkeypatch.setattr(lib, "wp_job_free", lambda job: freed.append(free(job)))
    row = wellposed.deconv(image, psf, **brief).estimate[3]
    gc.collect()
    assert not freed
    del row
    assert len(freed) == 1


@pytest.mark.parametrize("masked", [False, True])
def test_the_data_are_neither_changed_nor_returned(masked, image, psf):
    data = image.astype(np.float32)
    result = wellposed.deconv(data, psf, method="lsq", iterations=2, mask=data > data.min() if masked else None)
    assert_array_equal(data, image.astype(np.float32))
    assert not np.shares_memory(result.estimate, data)


def test_a_signal_is_a_curve_in_a_band(image, psf, brief):
    result = wellposed.deconv(image[0], psf[1], **brief)
    (axes,) = result.plot().axes
    curves = {line.get_label(): line.get_ydata() for line in axes.lines}
    assert_array_equal(curves["estimate"], result.estimate)
    assert_allclose(curves["data"], image[0], rtol=1e-6)
    band = axes.collections[0].get_paths()[0].vertices[:, 1]
    assert (band.min(), band.max()) == (result.lower.min(), result.upper.max())


@pytest.mark.parametrize(
    ("shape", "index", "place"),
    [((12, 16), None, ...), ((7, 12, 16), None, 3), ((7, 12, 16), -1, 6), ((12, 16, 3), 0, np.s_[:, :, 0])],
)
def test_images(shape, index, place, rng, psf, brief):
    result = wellposed.deconv(rng.normal(size=shape), psf, **brief)
    shown = pictures(result.plot(index))
    assert list(shown) == ["data", "estimate", "std"]
    assert_array_equal(shown["estimate"], result.estimate[place])


def test_a_simulation_is_drawn_too(psf):
    assert list(pictures(wellposed.simulate("shapes", size=(16, 16), psf=psf).plot())) == ["truth", "data"]


def test_arviz_sees_the_chains(image, psf):
    result = wellposed.deconv(image, psf, prior="gaussian:laplacian", draws=40, chains=3, threads=1)
    posterior = result.to_arviz().posterior
    assert posterior["pixels"].shape[:2] == (3, 40)
    assert posterior["noise.sigma"].dims == ("chain", "draw")
    assert_allclose(posterior["noise.sigma"].mean(), result.summary["noise"]["sigma"]["mean"], rtol=1e-4)


def test_the_direct_route_has_no_chains(image, psf, brief):
    with pytest.raises(ValueError, match="no chains.*sampler='rjpo'"):
        wellposed.deconv(image, psf, **brief).to_arviz()
    assert "pixels" in wellposed.deconv(image, psf, sampler="rjpo", **brief).to_arviz().posterior
