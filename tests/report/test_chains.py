"""chains.nc, as ArviZ reads it."""

import numpy as np
import pytest

arviz = pytest.importorskip("arviz")

SHORT = {"draws": 25, "warmup": 12, "chains": 3, "noise": "gaussian", "status": (0, 3)}


def test_traces_are_the_draws(command, blobs, bell):
    labels = np.zeros((20, 24))
    labels[2:6, 3:9], labels[10:, 12:] = 7, 3
    result = command("deconv", blobs(20, 24), psf=bell(), prior="tv", regions=labels, save_draws=True, **SHORT)
    posterior = arviz.from_netcdf(result.folder / "chains.nc").posterior
    draws = result.draws.reshape(3, 25, -1)
    assert "chains.nc" in result.summary["files"]
    assert list(posterior.data_vars) == ["noise.sigma", "prior0.scale", "pixels", "regions"]
    assert posterior["pixels"].dims == ("chain", "draw", "pixel")
    np.testing.assert_allclose(posterior["pixels"], draws[..., posterior["pixel"].values], rtol=1e-6)
    for label in 3, 7:
        total = draws[..., labels.ravel() == label].sum(-1)
        np.testing.assert_allclose(posterior["regions"].sel(region=label), total, rtol=1e-5)
    sigma = result.summary["noise"]["sigma"]
    assert float(posterior["noise.sigma"].mean()) == pytest.approx(sigma["mean"], rel=1e-5)
    assert np.isfinite(arviz.summary(posterior, var_names=["noise.sigma"])["r_hat"]).all()


def test_each_plane_has_a_group(command, blobs, bell):
    result = command("deconv", blobs(2, 40), psf=bell(rank=1), prior="tv", **SHORT)
    chains = arviz.from_netcdf(result.folder / "chains.nc")
    assert chains.groups() == ["posterior", "posterior_plane1"]
    for group, plane in zip(chains.groups(), result.summary["planes"], strict=True):
        assert float(chains[group]["noise.sigma"].mean()) == pytest.approx(plane["noise"]["sigma"]["mean"], rel=1e-5)


def test_equal_runs_give_equal_files(command, blobs, bell):
    data = blobs(40)
    first, second = (command("deconv", data, psf=bell(rank=1), prior="tv", **SHORT) for _ in range(2))
    assert (first.folder / "chains.nc").read_bytes() == (second.folder / "chains.nc").read_bytes()


def test_no_file_without_draws(command, blobs, bell):
    result = command("deconv", blobs(40), psf=bell(rank=1), prior="gaussian:gradient", boundary="periodic", **SHORT)
    assert result.summary["draws"] == 0
    assert not (result.folder / "chains.nc").exists()
