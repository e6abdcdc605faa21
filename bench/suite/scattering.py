"""A microwave scan, and its rival: the distorted Born method (Gauss-Newton) on NumPy and SciPy in complex64."""

import json
import time
from collections.abc import Callable, Iterator
from functools import cache
from itertools import count, islice

import numpy as np
import scipy.fft
import skimage
from numpy.typing import NDArray
from scipy import sparse
from scipy.linalg import lapack
from scipy.sparse import eye_array as eye
from scipy.sparse.linalg import LinearOperator, cg
from scipy.special import hankel1, j0, j1, y0

import wellposed

Real, Field = NDArray[np.float32], NDArray[np.complex64]
FIELD, HERTZ, SIGMA = 0.12, (2.5e9, 4.5e9, 6.5e9), 2e-4
SCALE, SHAPE = 0.07, 0.25
SOURCES, RECEIVERS, RADIUS = 14, 30, 0.35
LAYOUT = json.dumps(
    {name: {"ring": n, "radius": RADIUS} for name, n in (("sources", SOURCES), ("receivers", RECEIVERS))}
)
GIVEN = {
    "method": "map",
    "noise": f"gaussian:sigma={SIGMA}",
    "prior": f"huber:gradient-norm:scale={SCALE},shape={SHAPE}",
}

# The rival's settings are the quickest that were found for this scan.
FIELD_TOLERANCES, INNER_STEPS, MOST_STEPS = (1e-5, 1e-2), 20, 60
EQUAL_ERROR, EQUAL_DEVIATION = 1.02, 0.9


def differences(side: int) -> sparse.csr_array:
    """Down and across, with the background beyond the last row and column, of an image as (y, x, part)."""
    step = eye(side, k=1) - eye(side)
    along = sparse.kron(step, eye(2 * side), "csr"), sparse.kron(eye(side), sparse.kron(step, eye(2), "csr"), "csr")
    return sparse.vstack(along, "csr", np.float32)


@cache
def simulated(side: int) -> tuple[Real, Field]:
    """The table and the truth. A lossy disc with inclusions is scanned on a grid twice as fine as the result's."""
    radius = np.hypot(*(np.indices((2 * side, 2 * side)) + 0.5 - side)) / side
    blobs = skimage.data.binary_blobs(2 * side, blob_size_fraction=0.25, volume_fraction=0.3, rng=6)
    scene = np.complex64(1 + (0.4 + 0.05j) * (radius < 0.75) + (0.8 + 0.15j) * (blobs & (radius < 0.65)))
    made = wellposed.simulate(scene, layout=LAYOUT, field=FIELD, frequencies=HERTZ, noise=f"gaussian:sigma={SIGMA}")
    return np.float32(made.data), scene.reshape(side, 2, side, 2).mean((1, 3))


def inputs(side: int) -> dict[str, object]:
    return {"data": simulated(side)[0], "layout": LAYOUT, "field": FIELD, "size": side}


class Tone:
    """One frequency: Richmond's method of moments, linearised where it was last moved to."""

    def __init__(self, side: int, hertz: float) -> None:
        self.side = side
        k, cell = 2 * np.pi * hertz / 299792458, FIELD / side
        ka = k * cell / np.sqrt(np.pi)
        self.weight = np.float32(2 * np.pi * ka * j1(ka))
        lags = np.minimum(np.arange(2 * side), np.arange(2 * side, 0, -1))
        kernel = self.weight * 0.25j * hankel1(0, k * cell * np.hypot(*np.ogrid[: side + 1, : side + 1]))
        kernel[0, 0] = 0.5j * np.pi * ka * hankel1(1, ka) - 1
        self.spectrum = scipy.fft.fft2(np.complex64(kernel)[np.ix_(lags, lags)])
        line = (np.arange(side) - (side - 1) / 2) * cell
        places = RADIUS * np.exp(2j * np.pi * np.r_[np.arange(SOURCES) / SOURCES, np.arange(RECEIVERS) / RECEIVERS])
        phase = k * np.abs(places[:, None] - (line - 1j * line[:, None]).ravel())
        self.incident = np.complex64((1j * j0(phase) - y0(phase)) / 4)
        self.total = self.incident.copy()

    def scattered_once(self, currents: Field) -> Field:
        """Axis by axis, which skips the rows that are padding."""
        side = self.side
        rows = scipy.fft.fft(currents.reshape(-1, side, side), 2 * side)
        rows = scipy.fft.ifft(scipy.fft.fft(rows, 2 * side, 1) * self.spectrum, axis=1, overwrite_x=True)[:, :side]
        return scipy.fft.ifft(rows)[..., :side].reshape(currents.shape)

    def move(self, contrast: Field) -> Field:
        """Solves for all fields at once by BiCGSTAB, from the last ones. Returns the data that they predict."""

        def times_system(u: Field) -> Field:
            return u - self.scattered_once(contrast * u)

        def dot(a: Field, b: Field) -> Field:
            return np.vecdot(a, b)[:, None]

        shadow = direction = residual = self.incident - times_system(self.total)
        goal = np.clip(np.linalg.norm(residual) / 3, *np.linalg.norm(self.incident) * np.array(FIELD_TOLERANCES))
        rho = dot(shadow, residual)
        while np.linalg.norm(residual) > goal:
            image = times_system(direction)
            alpha = rho / dot(shadow, image)
            halfway = residual - alpha * image
            bent = times_system(halfway)
            omega = dot(bent, halfway) / dot(bent, bent)
            self.total += alpha * direction + omega * halfway
            residual = halfway - omega * bent
            rho, before = dot(shadow, residual), rho
            direction = residual + rho / before * alpha / omega * (direction - omega * image)
        return self.weight * (self.total[:SOURCES] * contrast) @ self.incident[SOURCES:].T

    def forward(self, x: Field) -> Field:
        """By reciprocity the Jacobian's entries are products of a source's and a receiver's total field."""
        return self.weight * (self.total[:SOURCES] * x) @ self.total[SOURCES:].T

    def adjoint(self, y: Field) -> Field:
        return self.weight * (self.total[:SOURCES] * (y.conj() @ self.total[SOURCES:])).sum(axis=0).conj()

    def gram(self) -> Field:
        """The Jacobian's adjoint times itself."""
        sent, received = self.total[:SOURCES], self.weight * self.total[SOURCES:]
        return (sent.conj().T @ sent) * (received.conj().T @ received)


class Inversion:
    """Gauss-Newton on the data, with the half-quadratic bound on Huber's potential of the gradient's norm."""

    def __init__(self, side: int, sigma: float, scale: float, shape: float) -> None:
        table, self.side, self.slopes = simulated(side)[0], side, differences(side)
        self.data = (table[:, 3] + 1j * table[:, 4]).reshape(len(HERTZ), SOURCES, RECEIVERS)
        self.tones, self.x = [Tone(side, hertz) for hertz in HERTZ], np.zeros(side**2, np.complex64)
        self.sigma, self.stiffness, self.corner = sigma, np.float32((sigma / scale) ** 2), np.float32(shape * scale)

    def bound(self, variance: Real | int = 0) -> tuple[sparse.csr_array, Real]:
        """The prior's precision and its gradient, on real and imaginary parts in turn."""
        t = (self.slopes @ self.x.view(np.float32)).reshape(2, -1)
        weights = self.stiffness * self.corner / np.maximum(np.sqrt((t**2).sum(axis=0) + variance), self.corner)
        return self.slopes.T @ sparse.diags_array(np.tile(weights, 2)) @ self.slopes, self.slopes.T @ (
            weights * t
        ).ravel()

    def step(self, tones: list[Tone]) -> None:
        prior, slope = self.bound()
        pull = sum(tone.adjoint(y - tone.move(self.x)) for tone, y in zip(tones, self.data, strict=False))

        def times_curvature(v: Real) -> Real:
            return sum(tone.adjoint(tone.forward(v.view(np.complex64))) for tone in tones).view(np.float32) + prior @ v

        curvature = LinearOperator(prior.shape, times_curvature, dtype=np.float32)
        self.x += cg(curvature, pull.view(np.float32) - slope, maxiter=INNER_STEPS)[0].view(np.complex64)

    def estimates(self) -> Iterator[Field]:
        """The frequencies come in from low to high."""
        for steps in count():
            self.step(self.tones[: 1 + steps])
            yield 1 + self.x.reshape(self.side, self.side)

    def deviations(self) -> Iterator[Real]:
        """From Cholesky's factor of the dense curvature. That at the mode gives a third of the posterior's deviation,
        so each round takes the bound at the slopes' mean square, as ours does."""
        gram, variance = sum(tone.gram() for tone in self.tones), 0
        while True:
            dense = self.bound(variance)[0].toarray()
            for row, column, part in ((0, 0, gram.real), (1, 1, gram.real), (1, 0, gram.imag), (0, 1, -gram.imag)):
                dense[row::2, column::2] += part
            factor = lapack.spotrf(dense.T, lower=True, overwrite_a=True)[0]
            root = lapack.strtri(factor, lower=True, overwrite_c=True)[0].T
            yield self.sigma * np.sqrt(np.vecdot(root, root))
            slopes = self.slopes @ root
            variance = self.sigma**2 * np.vecdot(slopes, slopes).reshape(2, -1).sum(axis=0)


def descend(side: int, judge: Callable[[Field], None]) -> None:
    """Towards the mode under GIVEN, until the judge stops it."""
    for estimate in Inversion(side, SIGMA, SCALE, SHAPE).estimates():
        judge(estimate)


def with_error_bars(side: int) -> float:
    """Seconds until its error and its error bars are about those of our default, whose noise and scale it is given."""
    ours, truth = wellposed.scatter(**inputs(side), quiet=True), simulated(side)[1]
    noise, prior = ours.summary["noise"], ours.summary["priors"][0]
    error, deviation = np.linalg.norm(ours.estimate - truth), np.median(ours.std.view(np.float32))
    start = time.perf_counter()
    inversion = Inversion(side, noise["sigma"]["mean"], prior["scale"]["mean"], prior["shape"]["mean"])
    near = (np.linalg.norm(estimate - truth) <= EQUAL_ERROR * error for estimate in inversion.estimates())
    wide = (np.median(found) >= EQUAL_DEVIATION * deviation for found in inversion.deviations())
    if not (any(islice(near, MOST_STEPS)) and any(islice(wide, MOST_STEPS))):
        raise RuntimeError("the distorted Born method did not reach our accuracy")
    return time.perf_counter() - start
