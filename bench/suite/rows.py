"""What is timed, on which inputs, and beside what."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import baselines
import peers
import scattering
from cases import SIGMA
from peers import HUBER_SHAPE, SCALE, STEPS

EFFECTIVE_DRAWS, FITTING_SWEEPS = 200, 30


class Rival(NamedTuple):
    name: str
    seconds: Callable[..., float]
    repeats: int | str = 1  # or the key of our summary that gives the number
    baseline: bool = False  # only timed where no package does the job


class Row(NamedTuple):
    label: str
    options: dict[str, object]
    cases: list[str]
    rivals: list[Rival]
    descends: bool = False  # the rivals then take a Goal
    command: str = ""  # if not the case's own


TRACES, SMALL, ODD, LARGE, STACK = BLURS = ["1000 traces", "100²", "509×761", "4096²", "32×96×96"]
SIM, CT, LARGE_CT, MATRIX = "9×192²", "160², 90 views", "700², 900 views", "1500×1000"
WAVES, OPTICS = ["40², 3 frequencies", "72², 3 frequencies"], "64×256×256"
FRAMED = {"boundary": "unknown"}  # the default; the other rows are periodic, as their rivals need
KNOWN = {"method": "map", "noise": f"gaussian:sigma={SIGMA}"}

# A rival's warm-up is free, and a baseline's every draw counts as an effective one.
GIBBS = Rival("NumPy Gibbs", baselines.gibbs_sweep, EFFECTIVE_DRAWS, baseline=True)
SHORT_GIBBS = Rival("NumPy Gibbs, 30 sweeps", baselines.gibbs_sweep, FITTING_SWEEPS)
RTO = Rival("CUQIpy", partial(peers.cuqipy_sweep, edges=False), EFFECTIVE_DRAWS)
UGLA = Rival("CUQIpy", partial(peers.cuqipy_sweep, edges=True), EFFECTIVE_DRAWS)
SITES = Rival("NumPy single-site Gibbs", baselines.site_sweep, "draws")
SELF_TUNED = Rival("scikit-image", peers.skimage_self_tuned)
SPECTRAL = Rival("NumPy spectral Gibbs, 30 sweeps", baselines.spectral_sweep, FITTING_SWEEPS, baseline=True)

ROWS = [
    Row("default", FRAMED, [TRACES, SMALL, ODD, STACK], [GIBBS, UGLA]),
    Row("default", {}, [SIM, CT, MATRIX], [GIBBS, UGLA]),
    Row("default", {}, WAVES, [Rival("NumPy distorted Born", lambda case: scattering.with_error_bars(case.shape[0]))]),
    Row("Gaussian prior", {"prior": "gaussian:laplacian", "noise": "gaussian"}, BLURS, [SELF_TUNED, RTO, SPECTRAL]),
    Row("Gaussian prior", {"prior": "gaussian:gradient", "noise": "gaussian"}, [SIM, CT], [GIBBS, RTO]),
    Row("`tv`", {"prior": "tv"}, [SMALL, SIM], [GIBBS, UGLA]),
    Row("`heavy:edges`", {"prior": "heavy:edges"}, [SMALL], [GIBBS, UGLA]),
    Row("`logerf:gradient`", {"prior": "logerf:gradient"}, [SMALL], [GIBBS, UGLA]),
    Row("`huber:gradient`", {"prior": "huber:gradient"}, [SMALL], [GIBBS, UGLA]),
    Row("`laplace:wavelet`", {"prior": "laplace:wavelet"}, [SMALL], [GIBBS, UGLA]),
    Row("`poisson` noise", {"noise": "poisson"}, [SMALL], [GIBBS, UGLA]),
    Row("`bernoulli-gaussian`", {"prior": "bernoulli-gaussian:identity"}, ["2000 spikes"], [SITES]),
    Row("`potts`", {"prior": "potts:identity"}, ["100² grains"], [SITES]),
    Row("`vb`", FRAMED | {"method": "vb"}, [TRACES, SMALL, ODD, STACK], [SHORT_GIBBS]),
    Row("`vb`", {"method": "vb"}, [SIM, CT], [SHORT_GIBBS]),
    *(
        Row(f"`{name}`", FRAMED | {"method": name}, [ODD], [SHORT_GIBBS])
        for name in ("laplace", "em", "jmap", "map", "maxent")
    ),
    Row(
        "`map`, Huber",
        KNOWN | {"prior": f"huber:gradient:scale={SCALE},shape={HUBER_SHAPE}"},
        [TRACES, SMALL, ODD, STACK],
        [Rival("qmm", peers.qmm_huber)],
        descends=True,
    ),
    Row(
        "`map`, Huber",
        scattering.GIVEN,
        WAVES[:1],
        [
            Rival(
                "NumPy distorted Born", lambda case, goal: peers.race(goal, partial(scattering.descend, case.shape[0]))
            )
        ],
        descends=True,
    ),
    Row(
        "`map`, `tv`",
        KNOWN | {"prior": f"laplace:gradient-norm:scale={SCALE}"},
        [TRACES, SMALL, ODD, STACK],
        [Rival("PyProximal", peers.pyproximal_total_variation)],
        descends=True,
    ),
    Row(
        "`map`, counts",
        {"method": "map", "noise": "poisson", "prior": f"gaussian:gradient:scale={SCALE}"},
        [SMALL, ODD],
        [Rival("SciPy L-BFGS-B", peers.scipy_positive_counts)],
        descends=True,
    ),
    Row("`wiener`", {"method": "wiener"}, BLURS, [SELF_TUNED, SPECTRAL]),
    Row(
        "`tikhonov`, given weight",
        KNOWN | {"method": "tikhonov", "prior": f"gaussian:laplacian:scale={SCALE}"},
        BLURS,
        [Rival("scikit-image", peers.skimage_wiener)],
    ),
    Row(
        "`tikhonov`, given weight",
        KNOWN | {"method": "tikhonov", "prior": "gaussian:identity:scale=20"},
        [MATRIX],
        [Rival("SciPy Cholesky", baselines.normal_equations)],
    ),
    Row(
        "`rl`, 30 steps",
        FRAMED | {"method": "rl", "iterations": STEPS},
        BLURS,
        [Rival("scikit-image", peers.skimage_lucy), Rival("deepinv", peers.deepinv_lucy)],
    ),
    Row(
        "`lsq`, 30 steps",
        {"method": "lsq", "iterations": STEPS},
        [ODD, SIM],
        [Rival("PyLops", peers.pylops_least_squares)],
    ),
    Row(
        "`lsq`, 30 steps",
        {"method": "lsq", "iterations": STEPS},
        [CT],
        [Rival("ASTRA", partial(peers.astra_reconstruction, algorithm="CGLS"))],
    ),
    Row(
        "`ml`, Huber noise",
        {"method": "ml", "noise": f"huber:sigma={SIGMA},shape=1"},
        [MATRIX],
        [Rival("SciPy L-BFGS-B", peers.scipy_robust_fit)],
        descends=True,
    ),
    Row("`inverse`", {"method": "inverse"}, [ODD, LARGE], [Rival("SciPy FFT", baselines.inverse_filter)]),
    Row(
        "`fbp`",
        {"method": "fbp"},
        [CT, LARGE_CT],
        [Rival("ASTRA", partial(peers.astra_reconstruction, algorithm="FBP"))],
    ),
    Row(
        "`backproject`",
        {"method": "backproject"},
        [LARGE_CT],
        [Rival("ASTRA", partial(peers.astra_reconstruction, algorithm="BP"))],
    ),
    Row("five priors", FRAMED, [SMALL], [UGLA._replace(repeats=5 * EFFECTIVE_DRAWS)], command="compare"),
    Row(
        "blur and noise",
        {"noise": f"gaussian:sigma={SIGMA}"},
        [ODD, LARGE],
        [Rival("SciPy FFT", baselines.blur_with_noise)],
        command="simulate",
    ),
    Row("widefield", {}, [OPTICS], [Rival("SciPy FFT", baselines.pupil_transforms)]),
]
