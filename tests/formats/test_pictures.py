import imagecodecs
import numpy as np
import pytest
from PIL import Image, PngImagePlugin


@pytest.mark.parametrize("dtype", ["u1", "u2"])
@pytest.mark.parametrize(("samples", "kept"), [(1, 0), (2, 0), (3, slice(3)), (4, slice(3))])
def test_png_without_alpha(files, noise, tmp_path, dtype, samples, kept):
    image = noise((9, 11, samples), dtype)
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(image))
    files.check(image[..., kept], "a.png")


def test_png_gamma_is_not_applied_and_equal_colours_stay_colour(files, noise):
    image = np.repeat(noise((9, 11, 1), "u1"), 3, axis=2)
    chunks = PngImagePlugin.PngInfo()
    chunks.add(b"gAMA", (20000).to_bytes(4, "big"))
    Image.fromarray(image).save("named-wrongly.tif", "PNG", pnginfo=chunks)
    assert files.check(image, "named-wrongly.tif").kinds == "SSC"


def test_png_palette_and_single_bits(files, noise):
    colours = Image.fromarray(noise((9, 11, 3), "u1")).quantize(12)
    colours.save("palette.png", transparency=2)
    files.check(colours.convert("RGB"), "palette.png")
    mask = noise((9, 11), "?")
    Image.fromarray(mask).save("mask.png")
    files.check(mask, "mask.png")


@pytest.mark.parametrize("shape", [(24, 33), (24, 33, 3)])
@pytest.mark.parametrize("progressive", [False, True])
def test_jpeg_comes_back_as_tiff(files, noise, tmp_path, shape, progressive):
    Image.fromarray(noise(shape, "u1")).save("a.jpg", progressive=progressive)
    np.testing.assert_allclose(files.read("a.jpg").values, np.array(Image.open("a.jpg")), atol=2)
    assert (tmp_path / files.write("result", "a.jpg")).read_bytes().startswith(b"II*")


@pytest.mark.parametrize("shape", [(9, 11), (9, 11, 3)])
@pytest.mark.parametrize("gaps", [False, True])
def test_png_result_keeps_its_scale(files, noise, shape, gaps):
    image = noise(shape) - 1000
    if gaps:
        image[2, 3] = np.nan
    np.save("a.npy", image)
    levels = imagecodecs.imread(files.write("b.png", "-f", "png", "a.npy"))
    scale = {
        key: float(value)
        for key, value in (pair.split("=") for pair in Image.open("b.png").info["wellposed scale"].split())
    }
    values = np.where(levels == scale["missing"], np.nan, scale["offset"] + scale["step"] * levels)
    assert (levels.min(), levels.max()) == (0, 65535)
    np.testing.assert_allclose(values, image, atol=0.501 * scale["step"], rtol=0)
    np.testing.assert_allclose(files.read("b.png").values, values, rtol=1e-7)
