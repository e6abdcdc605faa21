"""Python's arguments mean what the command's options do."""

import inspect
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import wellposed
from wellposed import _library


def test_every_command_and_option_is_there(command):
    def listed(pattern, *words):
        text = subprocess.check_output([command.program, *words, "--help"], text=True)
        return re.findall(pattern, text.partition("Examples")[2 if words else 0], re.MULTILINE)

    names = listed(r"^  (\w+)")
    assert {"deconv", "simulate"} <= set(names) <= set(wellposed.__all__)
    for name in names:
        function = getattr(wellposed, name)
        keywords = {keyword.rstrip("_") for keyword in inspect.signature(function).parameters}
        options = {option.replace("-", "_") for option in listed(r"^  --([\w-]+)", name)}
        assert keywords - {"data", "mixtures"} == options
        assert all(re.search(rf"^{option}_? : ", function.__doc__, re.MULTILINE) for option in options)


def test_the_whole_header_is_declared():
    header = (Path(__file__).parents[2] / "include" / "wellposed.h").read_text()
    declared = dict(re.findall(r"^WP_API .*?(\w+)\((.*?)\);", header, re.MULTILINE))
    counts = {name: 0 if arguments == "void" else arguments.count(",") + 1 for name, arguments in declared.items()}
    assert {name: len(types) - 1 for name, types in _library.PROTOTYPES.items()} == counts


def test_same_bits_as_the_command(command, image, psf):
    options = {"prior": ["gaussian:dx", "gaussian:dy"], "draws": 30, "warmup": 10, "seed": 2**40 + 1, "threads": 1}
    expected = command("deconv", image, psf=psf, psf_origin="1,1", keep_gain=True, status=(0, 3), **options)
    result = wellposed.deconv(image, psf, psf_origin=(1, 1), keep_gain=True, positive=False, ess=None, **options)
    for name in ("estimate", "std", "lower", "upper"):
        assert_array_equal(getattr(result, name), getattr(expected, name), strict=True)
    assert result.summary["priors"] == expected.summary["priors"]


def test_a_psf_needs_no_data(command):
    made = wellposed.psf(fwhm=3, psf_size="9,9")
    np.testing.assert_array_equal(made.psf, command("psf", fwhm=3, psf_size="9,9", format="npy").psf)


def test_sim_takes_patterns_then_psf(command, rng, psf):
    patterns = rng.uniform(0.5, 1.5, (3, 12, 16))
    frames = wellposed.simulate("shapes", size=(12, 16), patterns=patterns, psf=psf, noise="gaussian:sigma=1").data
    options = {"prior": "gaussian:laplacian", "draws": 10, "warmup": 5, "seed": 0, "threads": 1}
    expected = command("sim", frames, patterns=patterns, psf=psf, status=(0, 3), **options)
    assert_array_equal(wellposed.sim(list(frames), patterns, psf, **options).estimate, expected.estimate)


@pytest.mark.parametrize(
    "disguise",
    [
        np.asfortranarray,
        np.ndarray.tolist,
        lambda a: a.astype(">f4"),
        lambda a: a.astype(np.longdouble),
        lambda a: a.astype("i2"),
        lambda a: np.repeat(a, 2, axis=1).astype("f4")[:, ::2],
        lambda a: np.frombuffer(b"\0" + a.astype("f4").tobytes(), "f4", offset=1).reshape(a.shape),
    ],
)
def test_any_layout_and_type(disguise, image, psf, brief):
    image = image.round()
    expected = wellposed.deconv(image, psf, **brief).estimate
    assert_array_equal(wellposed.deconv(disguise(image), psf, **brief).estimate, expected)


def test_a_tail_below_float32_is_no_fault(image):
    psf = [[1e-60] * 3, [0, 1, 0], [1e-60] * 3]
    assert_allclose(wellposed.simulate(image, psf=psf, boundary="zero").data, image, atol=1e-5)


def test_masked_values_are_not_measured(image, psf):
    masked = np.ma.array(image.round().astype(int))
    masked[3, 4] = 10**6
    masked[3, 4] = np.ma.masked
    options = {"prior": "gaussian:laplacian", "draws": 10, "warmup": 5, "threads": 1}
    expected = wellposed.deconv(masked.astype(float).filled(np.nan), psf, **options).estimate
    assert_array_equal(wellposed.deconv(masked, psf, **options).estimate, expected)
    assert_array_equal(wellposed.deconv([masked, masked], psf, **options).estimate[0], expected)


@pytest.mark.parametrize("axes", ["CYX", "YXC"])
def test_a_list_of_psfs_is_one_per_channel(axes, image, psf, brief):
    psfs = [psf, psf[::-1], psf[:, ::-1]]
    result = wellposed.deconv(np.stack([image] * 3, axes.index("C")), psfs, axes=axes, **brief)
    for channel, own in zip(np.moveaxis(result.estimate, axes.index("C"), 0), psfs, strict=True):
        assert_allclose(channel, wellposed.deconv(image, own, **brief).estimate, atol=1e-4)


def test_files_in_and_a_folder_out(tmp_path, image, psf, brief):
    files = [tmp_path / "első.npy", tmp_path / "b --seed 1.npy"]
    np.save(files[0], image)
    np.save(files[1], -image)
    written = wellposed.deconv(files, psf, output=tmp_path / "out", **brief)
    assert_array_equal(written.estimate, wellposed.deconv([image, -image], psf, **brief).estimate)
    assert_array_equal(np.load(tmp_path / "out" / "std.npy"), written.std)
    with pytest.raises(ValueError, match="overwrite=True"):
        wellposed.deconv(files, psf, output=tmp_path / "out", **brief)


def test_an_open_end_of_a_range(image, psf, brief):
    result = wellposed.deconv(image, psf, bounds=(np.float32(-0.5), None), draws=np.int64(10), warmup=5, **brief)
    assert result.summary["options"]["bounds"] == "-0.5,"
    assert result.estimate.min() >= -0.5 > image.min()


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ({"data": np.ones((8, 8), complex)}, ValueError, "data is complex"),
        ({"data": np.full((8, 8), 1e39)}, ValueError, "other units"),
        ({"data": np.full((8, 8), 1e-42)}, ValueError, "other units"),
        ({"data": np.ones((0, 8))}, ValueError, "empty"),
        ({"data": []}, ValueError, "empty"),
        ({"data": 3.0}, ValueError, "0 axes"),
        ({"data": np.ones((1,) * 7)}, ValueError, "7 axes"),
        ({"data": [np.ones(3), np.ones(4)]}, ValueError, "one shape"),
        ({"data": {}}, TypeError, "array of numbers"),
        ({"data": "absent.tif"}, FileNotFoundError, "absent.tif"),
        ({"data": "a\0b"}, ValueError, "null character"),
        ({"psf": None}, ValueError, "give psf="),
        ({"psf_origin": (9, 9)}, ValueError, "psf_origin=9,9 is not an index"),
        ({"mask": ["a.tif", "b.tif"]}, ValueError, "one file"),
        ({"ess": 0}, ValueError, "ess"),
        ({"ess": True}, TypeError, "give int"),
        ({"positive": "no"}, TypeError, "True or False"),
        ({"boundary": "mirror"}, ValueError, "choose from"),
        ({"boundry": "zero"}, TypeError, "boundry"),
    ],
)
def test_refusals(arguments, error, words, image, psf):
    with pytest.raises(error, match=words):
        wellposed.deconv(**{"data": image, "psf": psf} | arguments)
