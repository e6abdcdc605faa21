"""Other packages on the same problems. Each function returns seconds for one plane.

A descent is stopped as soon as it is as near the minimum as we were, or else at a deadline, and then its time is a
lower bound. A sampler's time is per sweep. Work that only the benchmark needs is left out.
"""

import contextlib
import io
import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from baselines import powers, slopes, slopes_adjoint
from cases import SIGMA, Array, Case, filtered
from skimage.restoration import richardson_lucy, unsupervised_wiener, wiener
from ways import least, seconds

SCALE, HUBER_SHAPE, STEPS = 6.0, 0.5, 30
CUQI_WARM_UP, CUQI_DRAWS = 20, 60


class Goal(NamedTuple):
    minimum: Array
    distance: float
    deadline: float


def race(goal: Goal, descend: Callable[[Callable[[Array], None]], object]) -> float:
    start, judging = time.perf_counter(), 0.0

    def judge(x: Array) -> None:
        nonlocal judging
        now = time.perf_counter()
        near = np.sqrt(np.mean(np.abs(np.ravel(x) - goal.minimum.ravel()) ** 2)) <= goal.distance
        judging += time.perf_counter() - now
        if near or now - start - judging > goal.deadline:
            raise StopIteration

    with contextlib.suppress(StopIteration):
        descend(judge)
    return time.perf_counter() - start - judging


def skimage_wiener(case: Case) -> float:
    return least(lambda: seconds(lambda: wiener(case.data, case.inputs["psf"], 0.1, clip=False)), 0.2)


def skimage_self_tuned(case: Case) -> float:
    if len(case.shape) != 2:
        raise NotImplementedError
    return least(lambda: seconds(lambda: unsupervised_wiener(case.data, case.inputs["psf"], clip=False, rng=0)), 0.05)


def skimage_lucy(case: Case) -> float:
    return least(lambda: seconds(lambda: richardson_lucy(case.data, case.inputs["psf"], STEPS, clip=False)), 0.05)


def deepinv_lucy(case: Case) -> float:
    import deepinv
    import torch

    y, psf = (torch.from_numpy(np.asarray(array))[None, None] for array in (case.data, case.inputs["psf"]))
    if psf.ndim != 4:
        raise NotImplementedError
    blur = deepinv.physics.BlurFFT(y.shape[1:], filter=psf)

    def iterate() -> None:
        x = torch.full_like(y, y.mean())
        for _ in range(STEPS):
            x = x * blur.A_adjoint(y / blur.A(x))

    with torch.no_grad():
        return least(lambda: seconds(iterate), 0.2)


def as_operator(case: Case, gain: float = 1) -> object:
    import pylops

    return pylops.FunctionOperator(
        lambda x: gain * case.forward(x.reshape(case.shape)).ravel(),
        lambda y: gain * case.adjoint(y.reshape(case.data.shape)).ravel(),
        case.data.size,
        int(np.prod(case.shape)),
        dtype="float32",
    )


def pylops_least_squares(case: Case) -> float:
    from pylops.optimization.basic import cgls

    return least(lambda: seconds(lambda: cgls(as_operator(case), case.data.ravel(), niter=STEPS, tol=0)))


def astra_reconstruction(case: Case, algorithm: str) -> float:
    radon, steps = case.forward.__self__, STEPS if algorithm == "CGLS" else 1
    return least(lambda: seconds(lambda: radon.reconstruct(algorithm, case.data, steps)))


def qmm_huber(case: Case, goal: Goal) -> float:
    import qmm

    power = powers(case)[0] / SIGMA**2
    fit = qmm.QuadObjective(
        lambda x: case.forward(x) / SIGMA,
        lambda y: case.adjoint(y) / SIGMA,
        lambda x: filtered(x, power, x.ndim),
        data=case.data / SIGMA,
    )
    prior = qmm.Objective(lambda x: slopes(x) / SCALE, lambda u: slopes_adjoint(u) / SCALE, qmm.Huber(HUBER_SHAPE))
    options = {"tol": 0, "max_iter": 10**6}
    return race(goal, lambda judge: qmm.mmmg([fit, prior], case.data, callback=lambda s: judge(s.x), **options))


def pyproximal_total_variation(case: Case, goal: Goal) -> float:
    """Chambolle and Pock's method, with the data's proximal map done exactly in the Fourier domain."""
    import pylops
    import pyproximal

    rank, size, pull, power = len(case.shape), case.data.size, case.adjoint(case.data), powers(case)[0]

    class Misfit(pyproximal.ProxOperator):
        def __call__(self, x: Array) -> float:
            return 0

        def prox(self, x: Array, tau: float) -> Array:
            step = np.float32(tau / SIGMA**2)
            return filtered(x.reshape(case.shape) + step * pull, 1 / (1 + step * power), rank).ravel()

    gradient = pylops.FunctionOperator(
        lambda x: slopes(x.reshape(case.shape)).ravel(),
        lambda u: slopes_adjoint(u.reshape(rank, *case.shape)).ravel(),
        rank * size,
        size,
        dtype="float32",
    )
    terms, tau = (Misfit(), pyproximal.L21(rank, 1 / SCALE), gradient), 3.0
    solve = pyproximal.optimization.primaldual.PrimalDual
    return race(
        goal, lambda judge: solve(*terms, case.data.ravel(), tau, 0.24 / rank / tau, niter=10**5, callback=judge)
    )


def scipy_positive_counts(case: Case, goal: Goal) -> float:
    from scipy.optimize import Bounds, minimize

    def energy(flat: Array) -> tuple[float, Array]:
        x = flat.reshape(case.shape)
        mean, t = np.maximum(case.forward(x), 1e-9), slopes(x) / SCALE
        gradient = case.adjoint(1 - case.data / mean) + slopes_adjoint(t) / SCALE
        return np.sum(mean - case.data * np.log(mean)) + np.sum(t**2) / 2, gradient.ravel()

    options = {"jac": True, "method": "L-BFGS-B", "bounds": Bounds(0, np.inf), "tol": 0}
    return race(goal, lambda judge: minimize(energy, case.data.ravel(), callback=lambda x: judge(x), **options))


def scipy_robust_fit(case: Case, goal: Goal) -> float:
    from scipy.optimize import minimize
    from scipy.special import huber

    def energy(x: Array) -> tuple[float, Array]:
        t = (case.forward(np.float32(x)) - case.data) / SIGMA
        return huber(1, t).sum(dtype=float), case.adjoint(t.clip(-1, 1)).astype(float) / SIGMA

    options = {"jac": True, "method": "L-BFGS-B", "tol": 0}
    return race(goal, lambda judge: minimize(energy, np.zeros(case.shape), callback=lambda x: judge(x), **options))


def cuqipy_sweep(case: Case, edges: bool) -> float:
    """One effective draw of the median pixel, judged by the correlation of successive draws. The scales are given.
    The sampler is LinearRTO or the approximate UGLA, with the 30 steps that each needs to get the deviation right."""
    import cuqi

    # Its priors take a line or a square, and factorise their matrix.
    if len(case.shape) > 2 or len(set(case.shape)) > 1 or np.prod(case.shape) > 20000:
        raise NotImplementedError
    grid = cuqi.geometry.Image2D(case.shape) if len(case.shape) == 2 else cuqi.geometry.Continuous1D(case.shape[0])
    model = cuqi.model.LinearModel(
        lambda x: case.forward(x).ravel(),
        adjoint=lambda y: case.adjoint(y.reshape(case.data.shape)),
        domain_geometry=grid,
        range_geometry=case.data.size,
    )
    start = np.full(int(np.prod(case.shape)), case.data.mean() / case.forward(np.ones(case.shape, np.float32)).mean())
    with contextlib.redirect_stderr(io.StringIO()), contextlib.redirect_stdout(io.StringIO()):
        if edges:
            x = cuqi.distribution.LMRF(0, SCALE, geometry=grid, name="x")
        else:
            x = cuqi.distribution.GMRF(0 * start, SCALE**-2, geometry=grid, name="x")
        y = cuqi.distribution.Gaussian(model @ x, SIGMA**2, name="y")
        posterior = cuqi.distribution.JointDistribution(x, y)(y=case.data.ravel())
        if edges:
            sampler = cuqi.sampler.UGLA(posterior, initial_point=start, maxit=STEPS, tol=0)
        else:
            sampler = cuqi.sampler.LinearRTO(posterior, initial_point=start, maxit=STEPS)
        sampler.sample(CUQI_WARM_UP)
        elapsed = seconds(lambda: sampler.sample(CUQI_DRAWS))
    draws = sampler.get_samples().samples[:, CUQI_WARM_UP:]
    draws = draws - draws.mean(axis=1, keepdims=True)
    memory = np.median((draws[:, 1:] * draws[:, :-1]).sum(axis=1) / (draws**2).sum(axis=1)).clip(0)
    return elapsed / CUQI_DRAWS * (1 + memory) / (1 - memory)
