"""How PSFs and responses are taken. Without noise, `simulate` shows the very model that `deconv` inverts."""

from pathlib import Path

import dense
import numpy as np
import pytest
import tifffile

FIXED = {"prior": "gaussian:identity:scale=100", "noise": "gaussian:sigma=0.001", "boundary": "periodic"}


def assert_blurs(command, scene, expected, tolerance=1e-5, **options):
    result = command("simulate", scene, format="npy", **options)
    np.testing.assert_allclose(result.data, expected, atol=tolerance * np.abs(expected).max())
    return result


@pytest.mark.parametrize("boundary", ["unknown", "periodic", "zero"])
@pytest.mark.parametrize(
    ("shape", "psf_shape", "origin"),
    [
        ((20,), (5,), None),
        ((21,), (6,), None),
        ((20,), (12,), 0),
        ((9, 12), (2, 2), None),
        ((9, 12), (4, 7), None),
        ((9, 12), (4, 7), (3, 1)),
        ((5, 6), (13, 16), None),
        ((4, 6, 7), (6, 3, 4), None),
    ],
)
def test_origin(command, rng, shape, psf_shape, origin, boundary):
    scene, psf = rng.normal(size=shape), 0.5 + rng.random(psf_shape)
    spelled = None if origin is None else ",".join(map(str, np.atleast_1d(origin)))
    expected = dense.blur(scene, psf / psf.sum(), boundary, origin)
    assert_blurs(command, scene, expected, psf=psf, psf_origin=spelled, boundary=boundary)


@pytest.mark.parametrize("shape", [(15,), (16,), (11, 14), (7, 8, 9)])
def test_a_psf_stored_around_the_corner(command, rng, shape):
    scene, psf = rng.normal(size=np.add(shape, 3)), dense.bell(shape, 1.5 if len(shape) < 3 else 1.3)
    psf = (psf + np.roll(np.flip(psf), 1 - np.array(shape) % 2, range(len(shape)))) / 2
    result = assert_blurs(command, scene, dense.blur(scene, psf), psf=np.fft.ifftshift(psf), boundary="periodic")
    assert "corner" in result.stderr


def test_a_response_that_is_off_its_middle_is_noticed(command, rng):
    scene, psf = rng.normal(size=40), np.exp(-np.arange(12) / 2)
    assert (
        "--psf-origin 0" in assert_blurs(command, scene, dense.blur(scene, psf / psf.sum(), "unknown"), psf=psf).stderr
    )
    np.savetxt("psf.csv", np.c_[np.arange(12) - 4, dense.bell((12,), 2)], delimiter=",")
    assert "--psf-origin 4" in command("simulate", scene, psf="psf.csv").stderr


@pytest.mark.parametrize("psf", [np.array([1.0, -3, 0.5]), np.array([-1.0, 0, 1])])
def test_gain(command, rng, psf):
    scene = rng.normal(size=20)
    assert_blurs(command, scene, dense.blur(scene, psf), psf=psf, keep_gain=True, boundary="periodic")
    if psf.sum():
        assert_blurs(command, scene, dense.blur(scene, psf / psf.sum()), psf=psf, boundary="periodic")
    else:
        assert "--keep-gain" in command.refusal("simulate", scene, psf=psf)


def save_tiff(path, values, step):
    metadata = {"unit": "um", "axes": "YX"}
    tifffile.imwrite(path, values.astype("f4"), imagej=True, resolution=(1 / step, 1 / step), metadata=metadata)
    return path


@pytest.mark.parametrize("step", [0.05, 0.07, 0.15])
def test_a_psf_at_another_pixel_size(command, step):
    def spot(n, step):
        y, x = (np.indices((n, n)) - n // 2) * step
        return np.exp(-((y - 0.1) ** 2 + (x + 0.2) ** 2) / (2 * 0.3**2))

    point = np.zeros((41, 41))
    point[20, 20] = 1
    scene, psf = save_tiff("scene.tif", point, 0.1), save_tiff("psf.tif", spot(round(3.2 / step), step), step)
    expected = spot(41, 0.1)
    assert "resampled" in assert_blurs(command, scene, expected / expected.sum(), 0.02, psf=psf).stderr
    assert "resampled" not in command("simulate", scene, psf=psf, keep_psf_step=True).stderr


def test_psfs_in_tables(command, rng):
    image, signal, picture, line = (
        rng.normal(size=(9, 12)),
        rng.normal(size=30),
        dense.bell((5, 4), 1),
        dense.bell((7,), 1),
    )
    np.savetxt("picture.csv", picture, delimiter=",")
    np.savetxt("column.csv", line)
    np.savetxt("row.csv", line[None], delimiter=",")
    np.savetxt("lags.csv", np.c_[np.arange(7) - 3, line], delimiter=";", header="lag;response", comments="")
    assert_blurs(command, image, dense.blur(image, picture, "unknown"), psf="picture.csv")
    assert_blurs(command, image, dense.blur(image, line[None], "unknown"), psf="lags.csv")
    for table in ("column.csv", "row.csv", "lags.csv"):
        assert_blurs(command, signal, dense.blur(signal, line, "unknown"), psf=table)


@pytest.mark.parametrize("psf_shape", [(-1,), (1, -1), (-1, 1)])
@pytest.mark.parametrize("shape", [(-1,), (1, -1), (-1, 1)])
def test_rows_and_columns_are_signals(command, rng, shape, psf_shape):
    signal, psf = rng.normal(size=30), dense.bell((7,), 1)
    expected = dense.blur(signal, psf, "unknown").reshape(shape)
    assert_blurs(command, signal.reshape(shape), expected, psf=psf.reshape(psf_shape))


@pytest.mark.parametrize("listed", [True, False])
@pytest.mark.parametrize("axes", ["CYX", "TYX", "YXC", None])
def test_each_plane_has_its_own_psf(command, rng, axes, listed):
    scene, psfs = rng.normal(size=(3, 10, 12)), [dense.bell((3, 5), width) for width in (0.4, 0.5, 0.6)]
    place = 2 if axes in ("YXC", None) else 0
    data = np.stack([dense.blur(*pair) for pair in zip(scene, psfs, strict=True)], place)
    result = command("deconv", data, psf=psfs if listed else np.stack(psfs, place), axes=axes, **FIXED)
    np.testing.assert_allclose(np.moveaxis(result.estimate, place, 0), scene, atol=1e-3)


def test_a_stack_that_could_be_channels_or_depths_is_refused(command, rng):
    psfs = np.stack([dense.bell((5, 5), width) for width in (0.8, 1, 1.2)])
    assert "--axes CYX" in command.refusal("deconv", rng.normal(size=(3, 10, 12)), psf=psfs)


STEP = 2e-6


def low_pass(hertz):
    """A first-order filter of gain 3, delayed by five samples."""
    return 3 * np.exp(-2j * np.pi * hertz * 5 * STEP) / (1 + 1j * hertz / 4e4)


# A header, and its columns from the frequency in hertz and the complex gain.
RESPONSES = {
    "f (Hz),amplitude,phase (rad)": lambda f, h: (f, abs(h), np.angle(h)),
    "f/kHz,Phase [deg],Gain [dB]": lambda f, h: (f / 1e3, np.angle(h, deg=True), 20 * np.log10(abs(h))),
    "FREQ_MHZ,MAG_DB,PHASE_DEG": lambda f, h: (f / 1e6, 20 * np.log10(abs(h)), np.angle(h, deg=True)),
    "omega (rad/s),magnitude,phase (°)": lambda f, h: (2 * np.pi * f, abs(h), np.degrees(np.unwrap(np.angle(h)))),
    "f (1/ms),gain,phase (rad)": lambda f, h: (f[::-1] / 1e3, abs(h[::-1]), np.angle(h[::-1])),
    "phase (rad),amplitude,frequency (Hz)": lambda f, h: (np.angle(h), abs(h), f),
    "f,phase,gain\nkHz,deg,dB": lambda f, h: (f / 1e3, np.angle(h, deg=True), 20 * np.log10(abs(h))),
    "f (cycles/sample),gain,phase (rad)": lambda f, h: (f * STEP, abs(h), np.angle(h)),
    "f,ampl,u(ampl),phase in rad,u(phase)": lambda f, h: (f, abs(h), 0 * f, np.angle(h), 0 * f + 1),
}


def save_response(header, columns=None):
    hertz = np.linspace(0, 0.5 / STEP, 500)
    table = np.column_stack((columns or RESPONSES[header])(hertz, low_pass(hertz)))
    np.savetxt("response.csv", table, delimiter=",", header=header, comments="", encoding="utf-8")
    return "response.csv"


def pulse_and_record(n):
    pulse = np.exp(-(((np.arange(n) - 60) / 3) ** 2))
    return pulse, np.fft.irfft(np.fft.rfft(pulse) * low_pass(np.fft.rfftfreq(n, STEP)), n)


@pytest.mark.parametrize("header", RESPONSES)
def test_a_frequency_response(command, header):
    pulse, record = pulse_and_record(201)
    assert record.argmax() > pulse.argmax() + 5
    np.savetxt("pulse.csv", np.c_[2.0 * np.arange(201), pulse], delimiter=",", header="t (us),p", comments="")
    assert_blurs(command, "pulse.csv", record, 1e-3, response=save_response(header))


def test_a_frequency_response_is_undone(command):
    pulse, record = pulse_and_record(256)
    result = command("deconv", record, response=save_response(next(iter(RESPONSES))), step=STEP, **FIXED)
    np.testing.assert_allclose(result.estimate, pulse, atol=1e-3)


def test_a_doubtful_response_is_refused(command):
    record = pulse_and_record(256)[1]
    response = save_response("f,a,p", next(iter(RESPONSES.values())))
    assert "--phase-unit" in command.refusal("deconv", record, response=response, step=STEP)
    assert "--step" in command.refusal("deconv", record, response=response, phase_unit="radians")
    assert "units" in command.refusal("deconv", record, response=response, phase_unit="radians", step=1)
    assert "--psf-origin" in command.refusal("deconv", record, response=response, psf_origin=0)
    save_response("f,real,imag", lambda f, h: (f, abs(h.real), h.imag))
    assert "imaginary" in command.refusal("deconv", record, response=response, phase_unit="radians", step=STEP)
    Path(response).write_text("f,gain,phase (rad)\n0,1,0\n1e5,1,\n2e5,1,0\n")
    assert "incomplete" in command.refusal("deconv", record, response=response, step=STEP)
