"""Independent truth: the models as dense matrices, and a test of draws against known expectations."""

import numpy as np


def bell(shape, width):
    """A lopsided PSF of sum 1, so that a flip or a transpose shows."""
    lags = np.meshgrid(*(np.arange(n) - n // 2 for n in shape), indexing="ij")
    psf = np.exp(-sum(((lag - 0.3 * (axis + 1)) / width) ** 2 for axis, lag in enumerate(lags)) / 2)
    return psf / psf.sum()


def convolution(shape, psf, boundary="zero", origin=None):
    """y(r) = sum_j psf(j) x(r + origin - j). Also returns which unknowns lie in the frame, as a mask on their grid."""
    origin = np.array(psf.shape) // 2 if origin is None else np.broadcast_to(origin, psf.ndim)
    margins = [(n - 1 - o, o) if boundary == "unknown" else (0, 0) for n, o in zip(psf.shape, origin, strict=True)]
    frame = np.pad(np.ones(shape, bool), margins)
    places = np.argwhere(frame)
    matrix = np.zeros((len(places), frame.size))
    for j in np.ndindex(psf.shape):
        sources = places + origin - j
        inside = ((sources >= 0) & (sources < frame.shape)).all(1) | (boundary == "periodic")
        matrix[np.flatnonzero(inside), np.ravel_multi_index(sources[inside].T, frame.shape, mode="wrap")] += psf[j]
    return matrix, frame


def blur(scene, psf, boundary="periodic", origin=None):
    """Under an unknown boundary, the scene keeps its value at the edge."""
    origin = np.array(psf.shape) // 2 if origin is None else np.broadcast_to(origin, psf.ndim)
    mode = {"periodic": "wrap", "zero": "constant", "unknown": "edge"}[boundary]
    padded = np.pad(scene, [(n - 1 - o, o) for n, o in zip(psf.shape, origin, strict=True)], mode)
    windows = np.lib.stride_tricks.sliding_window_view(padded, psf.shape)
    return np.tensordot(windows, np.flip(psf), psf.ndim)


def binning(shape, zoom):
    rows, columns = (np.kron(np.eye(n // zoom), np.full(zoom, 1 / zoom)) for n in shape)
    return np.kron(rows, columns)


def filters(shape, transform, boundary):
    """A transform's filters, stacked. The boundary "none" keeps complete rows only."""

    def along(*factors):
        matrix = np.ones((1, 1))
        for axis, n in enumerate(shape):
            taps = dict(factors).get(axis, {0: 1})
            if boundary == "periodic":
                part = sum(weight * np.roll(np.eye(n), shift, 1) for shift, weight in taps.items())
            else:
                part = sum(weight * np.eye(n, k=shift) for shift, weight in taps.items())
            matrix = np.kron(matrix, part[-min(taps) : n - max(taps)] if boundary == "none" else part)
        return matrix

    first, second, axes = {0: -1, 1: 1}, {-1: 1, 0: -2, 1: 1}, range(len(shape))
    gradient = [along((axis, first)) for axis in axes]
    hessian = [along((axis, second)) for axis in axes]
    if transform == "laplacian":
        return sum(hessian)
    hessian += [np.sqrt(2) * along((a, first), (b, first)) for a in axes for b in axes if a < b]
    banks = {"identity": [along()], "dx": gradient[-1:], "dy": gradient[-2:-1], "gradient": gradient}
    return np.vstack((banks | {"hessian": hessian, "edges": gradient + hessian})[transform])


def errors(series, expected):
    """For series of shape (chain, draw, quantity): each mean's error, and its standard error from 40 batches."""
    chains, draws, count = series.shape
    size = draws * chains // 40
    batches = series[:, : draws // size * size].reshape(-1, size, count).mean(1)
    return batches.mean(0) - expected, batches.std(0, ddof=1) / np.sqrt(len(batches))


def assert_expectations(series, expected, precision):
    """Each mean is right within its own standard error, which is under `precision`: a chain can't pass by crawling."""
    error, standard_error = errors(series, expected)
    assert (standard_error < precision).all(), f"standard errors up to {standard_error.max():.3g}"
    scores = np.abs(error) / standard_error
    assert scores.max() < 6, (
        f"quantity {scores.argmax()} is off by {error[scores.argmax()]:.3g}, or {scores.max():.1f} σ"
    )
