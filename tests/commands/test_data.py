"""What goes with the data: planes, masks, saturation and metadata; and data that are hardly data."""

import dense
import numpy as np
import pytest
import tifffile
from astropy.io import fits

PSF = dense.bell((5, 5), 0.8)
DIRECT = {"psf": PSF, "prior": "gaussian:gradient", "noise": "gaussian", "boundary": "periodic"}
FIXED = {"psf": PSF, "prior": "gaussian:gradient:scale=5", "noise": "gaussian:sigma=1"}


@pytest.fixture
def image(rng):
    scene = rng.normal(size=(24, 32)).cumsum(0).cumsum(1) / 4
    return (dense.blur(scene - scene.min(), PSF) + rng.normal(0, 0.3, scene.shape)).astype("f4")


def test_planes_learn_their_own_values(command, image):
    factors = np.array([[1, 1000], [0.01, 7], [3, 50]])
    alone, stack = command("deconv", image, **DIRECT), command("deconv", factors[..., None, None] * image, **DIRECT)
    np.testing.assert_allclose(stack.std, factors[..., None, None] * alone.std, rtol=0.01)
    sigmas = [plane["noise"]["sigma"]["mean"] for plane in stack.summary["planes"]]
    np.testing.assert_allclose(sigmas, factors.ravel() * alone.summary["noise"]["sigma"]["mean"], rtol=0.01)
    files = command("deconv", image, 1000 * image, **DIRECT)
    np.testing.assert_allclose(files.estimate, stack.estimate[0], rtol=1e-3, atol=1e-2)


def test_ways_to_leave_data_out_agree(command, rng, image):
    good = rng.random(image.shape) > 0.1
    spoiled, expected = np.where(good, image, 1e9), command("deconv", np.where(good, image, np.nan), **FIXED).estimate
    for options in ({"mask": good}, {"mask": 4 * ~good, "invert_mask": True}):
        np.testing.assert_array_equal(command("deconv", spoiled, **FIXED, **options).estimate, expected)
    by_variance = command("deconv", spoiled, variance=np.where(good, 1, np.inf), **FIXED)
    assert (abs(by_variance.estimate - expected) < 0.6 * by_variance.std).all()
    stack = command("deconv", spoiled, spoiled, mask=good, **FIXED)
    assert (abs(stack.estimate - expected) < 0.6 * stack.std).all()


def test_saturated_pixels_do_not_flatten_a_peak(command, rng):
    x, psf = np.arange(120), dense.bell((9,), 1.5)
    scene = 20 + 330 * np.exp(-(((x - 60) / 9) ** 2))
    data = np.minimum(dense.blur(scene, psf, "unknown") + rng.normal(size=120), 255).round().astype("u1")
    options = {"psf": psf, "prior": "gaussian:laplacian", "status": (0, 3)}
    noticed, ignored = command("deconv", data, **options), command("deconv", data, saturation="none", **options)
    assert "saturated" in noticed.stderr
    assert ignored.estimate.max() < 275
    for result in (noticed, command("deconv", data, saturation=255, noise="gaussian", **options)):
        assert result.estimate.max() > 300


def test_a_hyperstack_keeps_its_axes(command, image):
    data = np.broadcast_to(image, (2, 3, 2, 24, 32))
    metadata = {"axes": "TZCYX", "unit": "um", "spacing": 0.3, "finterval": 2.5}
    tifffile.imwrite("cells.tif", data, imagej=True, resolution=(10, 8), metadata=metadata)
    result = command("deconv", "cells.tif", **DIRECT | {"psf": dense.bell((3, 5, 5), 0.8)})
    assert len(result.summary["planes"]) == 4
    with tifffile.TiffFile(result.folder / "std.tif") as file:
        assert (file.series[0].axes, file.series[0].shape, file.series[0].dtype) == ("TZCYX", data.shape, "f4")
        assert (file.imagej_metadata["spacing"], file.imagej_metadata["finterval"]) == pytest.approx((0.3, 2.5))
        assert file.pages[0].resolution == pytest.approx((10, 8))


def test_sim_has_finer_pixels(command, rng):
    metadata = {"axes": "CYX", "unit": "um"}
    tifffile.imwrite("raw.tif", rng.random((3, 8, 10), "f4"), imagej=True, resolution=(10, 10), metadata=metadata)
    result = command("sim", "raw.tif", patterns=rng.random((3, 16, 20)), **FIXED)
    with tifffile.TiffFile(result.folder / "estimate.tif") as file:
        assert (file.series[0].shape, file.pages[0].resolution) == ((16, 20), pytest.approx((20, 20)))


def test_fits_keeps_its_coordinates(command, image):
    cards = {"CTYPE1": "RA---TAN", "CRPIX1": 3.5, "CRVAL1": 150.1, "CD1_1": -1e-5, "BUNIT": "Jy"}
    fits.writeto("sky.fits", image, fits.Header(cards))
    header = fits.getheader(command("deconv", "sky.fits", **DIRECT).folder / "upper.fits")
    assert {key: header[key] for key in cards} == cards


def test_a_table_keeps_its_axis_and_names(command, image):
    table, header = np.c_[400 + 0.25 * np.arange(32), image[:2].T], "wavelength (nm),left,right"
    np.savetxt("spectra.csv", table, delimiter=",", header=header, comments="")
    options = DIRECT | {"psf": PSF[2], "prior": "gaussian:gradient:scale=1", "noise": "gaussian:sigma=0.3"}
    lines = (command("deconv", "spectra.csv", **options).folder / "estimate.csv").read_text().splitlines()
    assert header in lines
    expected = np.c_[table[:, 0], command("deconv", image[:2], **options).estimate.T]
    np.testing.assert_allclose(np.loadtxt(lines[lines.index(header) + 1 :], delimiter=","), expected, rtol=1e-5)


@pytest.mark.parametrize("factor", [2.0**-90, 2.0**90])
def test_units_do_not_matter(command, image, factor):
    options = {"psf": PSF[2], "prior": "tv", "noise": "gaussian", "draws": 50, "status": (0, 3)}
    plain, scaled = (command("deconv", image[0] * np.float32(f), **options) for f in (1, factor))
    np.testing.assert_allclose(scaled.std / np.float32(factor), plain.std, rtol=1e-5)


@pytest.mark.parametrize("n", [1, 2, 3])
def test_a_few_values_with_a_proper_prior(command, n):
    data = np.array([3.0, 5, 4][:n])
    result = command(
        "deconv", data, psf=np.ones(1), prior="gaussian:identity:scale=1", noise="gaussian:sigma=1", ess=2000
    )
    np.testing.assert_allclose(result.estimate, data / 2, atol=0.1)


def odd_data():
    rng, hot = np.random.default_rng(0), np.zeros((8, 8))
    hot[4, 7] = 1000
    return {
        "zeros": 0 * hot,
        "constant": 0 * hot + 7,
        "noise-free": dense.blur(np.repeat([1.0, 5, 2, 3], 10), PSF.sum(0), "unknown"),
        "noise alone": rng.normal(0, 5, hot.shape),
        "hot pixel": hot,
        "hot pixel in noise": hot + rng.normal(10, 1, hot.shape),
        "one value": np.array([3.0]),
        "two values": np.array([3.0, 5]),
        "three values": np.array([3.0, 5, 4]),
    }


@pytest.mark.slow
@pytest.mark.parametrize("prior", ["gaussian:gradient", "heavy:edges", "auto"])
@pytest.mark.parametrize("name", odd_data())
def test_odd_data_give_sense_or_say_why_not(command, name, prior):
    data = odd_data()[name]
    psf = PSF if data.ndim == 2 else PSF.sum(0)
    result = command("deconv", data, psf=psf, prior=prior, noise="gaussian", ess=10, quiet=True, status=(0, 2, 3))
    assert result.stderr.count("\n") == (result.status != 0)
    if result.status != 2:
        assert np.isfinite([result.estimate, result.std, result.lower, result.upper]).all()
    if result.status == 0:
        reach = 3 * np.ptp(data) + 1e-4 * data.max()
        assert abs(np.median(result.estimate) - np.median(data)) < reach
        assert np.median(result.std) < reach
