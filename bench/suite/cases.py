"""The inputs. No constant of the product was set on these scenes, blurs or sizes."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np
import scattering
import scipy.fft
import skimage
from numpy.typing import NDArray
from scipy import ndimage

import wellposed

Array = NDArray[np.float32]
Map = Callable[[Array], Array]
SIGMA = 2.0
NA, INDEX, WAVELENGTH, PIXEL, Z_STEP = 1.3, 1.515, 580, 80, 200


@dataclass
class Case:
    """A command's inputs, and the same model as two functions for the peers. A batch is solved row by row."""

    command: str
    inputs: dict[str, object]
    shape: tuple[int, ...]
    forward: Map
    adjoint: Map
    batch: list[Array] = field(default_factory=list)

    @property
    def data(self) -> Array:
        return self.batch[0] if self.batch else np.asarray(self.inputs["data"])


def filtered(x: Array, gain: NDArray[np.generic], rank: int) -> Array:
    axes = tuple(range(-rank, 0))
    return scipy.fft.irfftn(scipy.fft.rfftn(x, axes=axes) * gain, x.shape[-rank:], axes=axes)


def spectrum(psf: Array, shape: tuple[int, ...]) -> NDArray[np.complex64]:
    padded = np.pad(psf, [(0, n - m) for n, m in zip(shape, psf.shape, strict=True)])
    return scipy.fft.rfftn(np.roll(padded, [-(m // 2) for m in psf.shape], range(psf.ndim)))


def noisy(clean: Array) -> Array:
    return (clean + np.random.default_rng(0).normal(0, SIGMA, clean.shape)).astype(np.float32)


def halo(*widths: float) -> Array:
    """A Moffat profile, cut at four widths."""
    grid = np.meshgrid(*(np.arange(-round(4 * w), round(4 * w) + 1) / w for w in widths), indexing="ij")
    psf = (1 + sum(axis**2 for axis in grid) / 2) ** -2.5
    return (psf / psf.sum()).astype(np.float32)


def blurred(scene: Array, psf: Array) -> Case:
    shape = scene.shape[-psf.ndim :]
    transfer = spectrum(psf, shape)
    forward, adjoint = (lambda x, gain=gain: filtered(x, gain, psf.ndim) for gain in (transfer, transfer.conj()))
    data = noisy(forward(scene))
    batch = list(data) if scene.ndim > psf.ndim else []
    return Case("deconv", {"data": data, "psf": psf, "boundary": "periodic"}, shape, forward, adjoint, batch)


def unwrapped(periodic: Case) -> Case:
    """The same data as a crop of a larger scene, which is what `--boundary unknown` solves."""
    if periodic.command != "deconv":
        return periodic
    psf, frame = np.asarray(periodic.inputs["psf"]), tuple(map(slice, periodic.shape))
    shape = tuple(scipy.fft.next_fast_len(n + m - 1, True) for n, m in zip(periodic.shape, psf.shape, strict=True))
    transfer, margins = spectrum(psf, shape), [(0, n - m) for n, m in zip(shape, periodic.shape, strict=True)]
    return replace(
        periodic,
        inputs=periodic.inputs | {"boundary": "unknown"},
        shape=shape,
        forward=lambda x: filtered(x, transfer, psf.ndim)[frame],
        adjoint=lambda y: filtered(np.pad(y, margins), transfer.conj(), psf.ndim),
    )


def tissue(*shape: int) -> Array:
    """A stained section, mirrored as often as it takes to fill the shape."""
    image = 20 + 200 * skimage.color.rgb2gray(skimage.data.immunohistochemistry())
    return np.pad(image, [(0, max(n - 512, 0)) for n in shape], "symmetric")[: shape[0], : shape[1]].astype(np.float32)


def traces() -> Case:
    rng = np.random.default_rng(1)
    steps = rng.normal(0, 30, (1000, 200)) * (rng.random((1000, 200)) < 0.04) + rng.normal(0, 1, (1000, 200))
    walk = np.cumsum(steps - steps.mean(axis=1, keepdims=True), axis=1)
    return blurred((walk - walk.min() + 20).astype(np.float32), halo(2))


def spikes() -> Case:
    rng = np.random.default_rng(2)
    return blurred((rng.normal(0, 200, 2000) * (rng.random(2000) < 0.02)).astype(np.float32), halo(2))


def grains() -> Case:
    blobs = skimage.data.binary_blobs(100, blob_size_fraction=0.15, rng=3)
    return blurred(np.float32(20) + np.float32(30) * blobs, halo(1.5, 1.5))


def stack() -> Case:
    blobs = skimage.data.binary_blobs(96, blob_size_fraction=0.1, n_dim=3, volume_fraction=0.3, rng=4)[:32]
    return blurred(ndimage.gaussian_filter(np.float32(20) + np.float32(200) * blobs, 0.8), halo(1.5, 1, 1))


def fringes() -> Case:
    row, column = np.indices((192, 192))
    waves = [column * np.cos(angle) + row * np.sin(angle) for angle in np.deg2rad([10, 70, 130])]
    patterns = np.float32([1 + 0.8 * np.cos(1.1 * wave + 2.1 * phase) for wave in waves for phase in range(3)])
    psf = halo(1.5, 1.5)
    transfer = spectrum(psf, row.shape)

    def forward(x: Array) -> Array:
        return filtered(patterns * x, transfer, 2)

    def adjoint(y: Array) -> Array:
        return (patterns * filtered(y, transfer.conj(), 2)).sum(axis=0)

    inputs = {"data": noisy(forward(tissue(192, 192))), "patterns": patterns, "psf": psf, "boundary": "periodic"}
    return Case("sim", inputs, row.shape, forward, adjoint)


def scan(size: int, views: int) -> Case:
    import astra

    angles = np.linspace(0, np.pi, views, endpoint=False)
    geometry = astra.create_proj_geom("parallel", 1, size, angles), astra.create_vol_geom(size, size)
    radon = astra.OpTomo(astra.create_projector("linear", *geometry))
    inside = np.hypot(*(np.indices((size, size)) - size / 2)) < 0.45 * size
    geometry_options = {"angles": "0:180", "centre": (size - 1) / 2, "size": size}
    data = wellposed.simulate(tissue(size, size) * inside / size, views=views, angles="0:180")["data"]
    return Case("ct", {"data": noisy(data), **geometry_options}, (size, size), radon.FP, radon.BP)


def matrix() -> Case:
    values = np.random.default_rng(5).normal(0, 0.03, (1500, 1000)).astype(np.float32)
    data = noisy(values @ tissue(1, 1000)[0])
    return Case("linear", {"data": data, "matrix": values}, (1000,), lambda x: values @ x, lambda y: y @ values)


def microwaves(side: int) -> Case:
    born = scattering.Tone(side, scattering.HERTZ[0])
    return Case("scatter", scattering.inputs(side), (side, side), born.forward, born.adjoint)


def objective() -> Case:
    optics = {"na": NA, "immersion": INDEX, "psf-size": "64,256,256"}
    lengths = {"wavelength": WAVELENGTH, "pixel": PIXEL, "z-step": Z_STEP}
    optics |= {name: f"{length}nm" for name, length in lengths.items()}
    return Case("psf", optics, (64, 256, 256), np.asarray, np.asarray)


MAKERS: dict[str, Callable[[], Case]] = {
    "1000 traces": traces,
    "100²": lambda: blurred(tissue(100, 100), halo(1.5, 1.5)),
    "509×761": lambda: blurred(tissue(509, 761), halo(1.5, 1.5)),
    "4096²": lambda: blurred(tissue(4096, 4096), halo(1.5, 1.5)),
    "32×96×96": stack,
    "2000 spikes": spikes,
    "100² grains": grains,
    "9×192²": fringes,
    "160², 90 views": lambda: scan(160, 90),
    "700², 900 views": lambda: scan(700, 900),
    "1500×1000": matrix,
    "40², 3 frequencies": lambda: microwaves(40),
    "72², 3 frequencies": lambda: microwaves(72),
    "64×256×256": objective,
}


@cache
def case(name: str) -> Case:
    return MAKERS[name]()
