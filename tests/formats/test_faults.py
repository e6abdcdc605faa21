"""Bad input is refused in one line that names the file, and a failed write loses nothing."""

import gzip
import os
import resource
import signal
from pathlib import Path

import h5py
import mrcfile
import numpy as np
import pytest
import scipy.io
import tifffile
from astropy.io import fits
from PIL import Image


def write_hdf5(path, array):
    with h5py.File(path, "w") as file:
        file["image"] = array


WRITERS = {
    "a.npy": np.save,
    "a.tif": tifffile.imwrite,
    "plain.tif": lambda path, array: tifffile.imwrite(path, array, metadata=None, compression="lzw"),
    "imagej.tif": lambda path, array: tifffile.imwrite(path, array, imagej=True),
    "a.ome.tif": tifffile.imwrite,
    "a.png": lambda path, array: Image.fromarray(array[0]).save(path),
    "a.jpg": lambda path, array: Image.fromarray(array[0]).save(path),
    "a.mrc": mrcfile.write,
    "a.fits": fits.writeto,
    "a.fits.fz": lambda path, array: fits.HDUList([fits.PrimaryHDU(), fits.CompImageHDU(array)]).writeto(path),
    "a.h5": write_hdf5,
    "a.mat": lambda path, array: scipy.io.savemat(path, {"image": array}),
    "packed.mat": lambda path, array: scipy.io.savemat(path, {"image": array}, do_compression=True),
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_cut_file_is_refused_on_opening_or_has_all_its_values(files, noise, name):
    WRITERS[name](name, noise((5, 40, 50), "u1"))
    whole, size = files.output("-p", name), os.path.getsize(name)
    for length in [size - 1, size - 100, *range(size * 9 // 10, 0, -size // 10), 9, 0]:
        os.truncate(name, length)
        done = files.run(name)
        if done.returncode == 0:
            assert files.output("-p", name) == whole
        else:
            assert done.returncode == 2 and done.stderr.startswith(name) and done.stderr.count("\n") == 1


def test_corrupt_compressed_mat(files, noise):
    WRITERS["packed.mat"]("a.mat", noise((40, 50), "f8"))
    with open("a.mat", "r+b") as file:
        file.seek(3000)
        file.write(bytes(40))
    assert "damaged" in files.refusal("a.mat")


@pytest.mark.parametrize("name", ["a.npy", "a.tif", "a.mrc", "a.h5", "a.mat"])
def test_complex(files, name):
    WRITERS[name](name, np.ones((5, 6), "c8"))
    assert "complex" in files.refusal(name)


@pytest.mark.parametrize("name", ["a.npy", "a.tif", "a.fits", "a.h5", "a.mat"])
@pytest.mark.parametrize("scale", [1e60, 1e-60])
def test_out_of_float32_range(files, noise, name, scale):
    WRITERS[name](name, scale * noise((5, 6), "f8"))
    assert "float32" in files.refusal(name)


def test_a_far_tail_rounds_to_zero(files):
    tail = np.exp(-np.arange(300.0))
    np.save("a.npy", tail)
    files.check(tail, "a.npy")


def test_other_refusals(files):
    with open("vast.npy", "wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "<f4", "fortran_order": False, "shape": (2**31, 2**31)})
    np.save("deep.npy", np.ones((1,) * 7))
    np.save("none.npy", np.ones((0, 3)))
    np.save("words.npy", np.array(["a"]))
    np.savez("a.npz", np.ones(3))
    Path("a.gz").write_bytes(gzip.compress(b"1\n2\n"))
    Path("wide.txt").write_text("1\n2\n", "utf-16")
    Path("noise").write_bytes(bytes(range(256)) * 9)
    os.mkfifo("pipe")
    causes = {"vast.npy": "limit", "deep.npy": "7 axes", "none.npy": "empty", "words.npy": "U1", "a.npz": "zip"}
    causes |= {"a.gz": "gzip", "wide.txt": "UTF-16", "noise": "unknown", "pipe": "pipe", ".": "folder"}
    causes |= {"absent.tif": "No such file", "deep.npy:x": "leave out ':x'"}
    for name, cause in causes.items():
        message = files.refusal(name)
        assert message.startswith(name.split(":")[0]) and cause in message


@pytest.mark.parametrize(
    ("name", "cause"), [("png", "2x3x4x5x6"), ("csv", "two axes"), ("mrc", "four"), ("jpg", "choose")]
)
def test_a_format_that_cannot_hold_the_result(files, name, cause):
    np.save("a.npy", np.ones((2, 3, 4, 5, 6)))
    assert cause in files.refusal("-o", "b", "-f", name, "a.npy")


@pytest.mark.parametrize("name", ["npy", "tif", "ome", "fits", "mrc", "dv", "h5", "mat", "csv", "png"])
@pytest.mark.parametrize("room", [0, 5000])
def test_a_full_disk_is_reported_and_the_old_file_kept(files, noise, name, room):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    np.save("a.npy", noise((80, 90)))
    Path("result").write_text("old")
    done = files.run("-o", "result", "-f", name, "a.npy", preexec_fn=limit_files)
    assert done.returncode == 1 and done.stderr.startswith("result: cannot be written") and done.stderr.count("\n") == 1
    assert (sorted(os.listdir()), Path("result").read_text()) == (["a.npy", "result"], "old")
