"""The report is written whatever format the data came in."""

import h5py
import mrcfile
import numpy as np
import pytest
import scipy.io
import tifffile
from astropy.io import fits
from PIL import Image


def write_hdf5(path, image):
    with h5py.File(path, "w") as file:
        file["image"] = image


WRITERS = {
    "jpg": lambda path, image: Image.fromarray(image).save(path),
    "png": lambda path, image: Image.fromarray(image).save(path),
    "tif": tifffile.imwrite,
    "fits": fits.writeto,
    "h5": write_hdf5,
    "mat": lambda path, image: scipy.io.savemat(path, {"image": image}),
    "mrc": lambda path, image: mrcfile.write(path, image.astype(np.float32)),
}


@pytest.mark.parametrize("extension", WRITERS)
def test_a_report_is_written_for_every_input_format(command, bell, blobs, extension):
    WRITERS[extension](name := f"image.{extension}", blobs(24, 24).clip(0).astype(np.uint8))
    result = command("deconv", name, psf=bell(), method="rl", no_report=False)
    assert (result.folder / "report.html").read_text().endswith("</html>\n")
