import os

import numpy as np
import pytest
import tifffile
from PIL import Image


@pytest.mark.parametrize("dtype", ["?", "u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8"])
@pytest.mark.parametrize("order", "<>")
def test_sample_types(files, noise, dtype, order):
    image = noise((2, 19, 21), dtype)
    tifffile.imwrite("a.tif", image, byteorder=order, photometric="minisblack")
    files.check(image, "a.tif")


@pytest.mark.parametrize("dtype", ["u2", "f4"])
@pytest.mark.parametrize(
    "options",
    [
        {"compression": "lzw", "predictor": True, "tile": (16, 32)},
        {"compression": "zlib", "predictor": True, "rowsperstrip": 3},
        {"compression": "packbits", "bigtiff": True},
        {"compression": "zstd"},
        {"compression": "lzma"},
        {"metadata": None},
        {"truncate": True},
    ],
    ids=str,
)
def test_storage(files, noise, dtype, options):
    image = noise((5, 37, 45), dtype)
    tifffile.imwrite("a.tif", image, **options)
    assert files.check(image, "a.tif").kinds == "?SS"


@pytest.mark.parametrize("bits", [2, 4, 10, 12, 14])
def test_odd_depths(files, noise, bits):
    image = (noise((9, 13), "u2") % 2**bits).astype("u1" if bits < 8 else "u2")
    tifffile.imwrite("a.tif", image, bitspersample=bits)
    files.check(image, "a.tif")


@pytest.mark.parametrize(
    "shape", [(9,), (1, 9), (9, 1), (1, 8, 9), (8, 9, 1), (3, 8, 9), (4, 8, 9), (2, 1, 2, 5, 8, 9)]
)
@pytest.mark.filterwarnings("ignore")
def test_any_shape_both_ways(files, noise, shape):
    array = noise(shape)
    np.save("a.npy", array)
    tifffile.imwrite("a.tif", array)
    assert "C" not in files.check(array, "a.tif").kinds
    for words in (["a.tif"], ["-f", "tif", "a.npy"]):
        np.testing.assert_array_equal(tifffile.imread(files.write("b.tif", *words)), array, strict=True)
        files.check(array, "b.tif")


@pytest.mark.parametrize("planar", [False, True])
@pytest.mark.parametrize("samples", [3, 4])
def test_colour_stays_colour_without_alpha(files, noise, planar, samples):
    image = noise((2, samples, 20, 24) if planar else (2, 20, 24, samples), "u1")
    config = "separate" if planar else "contig"
    tifffile.imwrite("a.tif", image, photometric="rgb", planarconfig=config, metadata=None, tile=(16, 16))
    colours = image[:, :3] if planar else image[..., :3]
    assert files.check(colours, "a.tif").kinds == ("?CSS" if planar else "?SSC")
    with tifffile.TiffFile(files.write("b.tif", "a.tif")) as file:
        assert file.pages.first.photometric == tifffile.PHOTOMETRIC.RGB
        np.testing.assert_array_equal(file.asarray(), colours)


def test_jpeg_compression(files):
    ramp = np.linspace(0, 255, 40 * 48 * 3).reshape(3, 40, 48).transpose(1, 2, 0).astype("u1")
    tifffile.imwrite("a.tif", ramp, compression="jpeg", rowsperstrip=16)
    np.testing.assert_allclose(files.read("a.tif").values, tifffile.imread("a.tif"), atol=2)


def test_palette_gives_colours_unless_it_only_tints(files, noise):
    indices, palette = noise((9, 11), "u1"), noise((3, 256), "u1").astype("u2")
    tifffile.imwrite("a.tif", indices, colormap=palette * 257)
    files.check(palette.T[indices], "a.tif")
    tifffile.imwrite("green.tif", indices, colormap=np.outer([0, 256, 0], np.arange(256)).astype("u2"))
    files.check(indices, "green.tif")
    tifffile.imwrite("fire.tif", indices, colormap=palette * 256, imagej=True)
    files.check(indices, "fire.tif")


@pytest.mark.parametrize("truncate", [False, True])
def test_hyperstack(files, noise, truncate):
    stack = noise((3, 4, 2, 10, 12), "u2")
    metadata = {"axes": "TZCYX", "unit": "um", "finterval": 2.5, "spacing": 0.3, "mode": "composite", "max": 9}
    tifffile.imwrite("a.tif", stack, imagej=True, resolution=(8, 4), metadata=metadata, truncate=truncate)
    array = files.check(stack, "a.tif")
    assert (array.kinds, array.steps, array.units) == (
        "TSCSS",
        [2.5, 0.3, 0, 0.25, 0.125],
        ["sec", "um", "", "um", "um"],
    )
    with tifffile.TiffFile(files.write("b.tif", "a.tif")) as file:
        assert (file.series[0].axes, file.pages.first.resolution) == ("TZCYX", (8, 4))
        kept = file.imagej_metadata or {}
        assert [kept.get(key) for key in ("unit", "finterval", "spacing", "mode", "max")] == [
            "um",
            2.5,
            0.3,
            "composite",
            None,
        ]
        np.testing.assert_array_equal(file.asarray(), stack)
    assert Image.open("b.tif").size == (12, 10)


def test_imagej_signed_calibration(files, noise):
    image = noise((5, 6), "u2")
    tifffile.imwrite("a.tif", image, imagej=True, metadata={"cf": 0, "c0": -32768.0, "c1": 1.0, "vunit": "HU"})
    assert files.check(image - 32768.0, "a.tif").value_unit == "HU"
    files.check(image - 32768.0, files.write("b.tif", "a.tif"))


def test_imagej_past_4_gb(files):
    description = "ImageJ=1.54f\nimages=3000\nslices=3000\n"
    tifffile.imwrite("a.tif", np.zeros((1024, 1024), "u2"), description=description, metadata=None, byteorder=">")
    assert "cut short" in files.refusal("a.tif")
    os.truncate("a.tif", 3001 << 21)
    assert files.output("a.tif").splitlines()[1].startswith("3000\tS")


@pytest.mark.parametrize("axes", ["TCZYX", "ZTCYX", "CZYX", "TYXS"])
@pytest.mark.parametrize("bare", [[], ["-b"]])
def test_ome(files, noise, axes, bare):
    sizes = {"T": 2, "C": 2, "Z": 5, "Y": 10, "X": 12, "S": 3}
    stack = noise([sizes[axis] for axis in axes], "u2")
    steps = {"PhysicalSizeX": 65, "PhysicalSizeXUnit": "nm", "PhysicalSizeY": 0.07}
    steps |= {"PhysicalSizeZ": 0.2} if "Z" in axes else {"TimeIncrement": 3}
    channels = {"Channel": {"Name": ["a <b> & c", "GFP"]}} if "C" in axes else {}
    tifffile.imwrite("a.ome.tif", stack, metadata={"axes": axes} | steps | channels)
    array = files.check(stack, "a.ome.tif")
    assert array.kinds == axes.translate(str.maketrans("XYZS", "SSSC"))
    assert (array.steps[axes.index("X")], array.units[axes.index("Y")]) == (65, "µm")
    with tifffile.TiffFile(files.write("b.tif", *bare, "-f", "tif", "a.ome.tif")) as file:
        assert file.series[0].axes == axes
        np.testing.assert_array_equal(file.asarray(), stack)
        pixels = tifffile.xml2dict(file.ome_metadata or "")["OME"]["Image"]["Pixels"]
    assert {key: pixels[key] for key in steps} == steps
    if channels and not bare:
        assert [channel["Name"] for channel in pixels["Channel"]] == ["a <b> & c", "GFP"]


def test_ome_images_are_chosen_by_number(files, noise):
    first, second = noise((2, 8, 9)), noise((5, 6, 7))
    with tifffile.TiffWriter("a.ome.tif") as file:
        file.write(first, metadata={"axes": "CYX"})
        file.write(second, metadata={"axes": "ZYX"})
    assert "1 (5x6x7), 0 (2x8x9)" in files.refusal("a.ome.tif")
    files.check(second, "a.ome.tif:1")


def test_ome_planes_out_of_order_and_in_other_files(files, noise):
    pages = noise((2, 6, 7))
    runs = "".join(
        f'<TiffData FirstC="{c}" FirstZ="{z}" IFD="{1 - z}"><UUID FileName="old{c}.tif">urn:uuid:{c}</UUID></TiffData>'
        for c in range(2)
        for z in range(2)
    )
    sizes = 'DimensionOrder="XYCZT" SizeX="7" SizeY="6" SizeZ="2" SizeC="2" SizeT="1"'
    xml = f'<OME UUID="urn:uuid:1"><Image><Pixels {sizes}>{runs}</Pixels></Image></OME>'
    tifffile.imwrite("a.tif", pages, description=xml, metadata=None)
    assert files.check(pages[::-1], "a.tif").kinds == "SSS"


def test_thumbnails_are_passed_over_and_unlike_pages_listed(files, noise):
    image, small = noise((20, 30)), noise((5, 6))
    for name, role in (("thumb.tif", 1), ("two.tif", 0)):
        with tifffile.TiffWriter(name) as file:
            file.write(image, metadata=None)
            file.write(small, metadata=None, subfiletype=role)
    files.check(image, "thumb.tif")
    assert "0 (20x30), 1 (5x6)" in files.refusal("two.tif")
    files.check(small, "two.tif:1")


def test_a_thumbnail_may_come_first(files, noise):
    image = noise((20, 30))
    with tifffile.TiffWriter("a.tif") as file:
        file.write(image[::4, ::4], metadata=None, subfiletype=1)
        file.write(image, metadata=None)
    files.check(image, "a.tif")


@pytest.mark.parametrize(("resolution", "unit", "step"), [(72, "INCH", 0), (20000, "CENTIMETER", 5e-5)])
def test_resolution_is_carried_but_a_print_size_is_no_step(files, noise, resolution, unit, step):
    tifffile.imwrite("a.tif", noise((5, 6)), resolution=(resolution, resolution), resolutionunit=unit)
    assert files.read("a.tif").steps == [step, step]
    with tifffile.TiffFile(files.write("b.tif", "a.tif")) as file:
        page = file.pages.first
        assert (page.resolution, page.resolutionunit) == ((resolution, resolution), tifffile.RESUNIT[unit])
