"""The sampler's speed on four-pattern structured illumination: python sampler.py [IMAGE]

The scene is a 256 by 256 image, or else the phantom `shapes`. Times include warm-up.
"""

import sys

import numpy as np

import wellposed

BOX = np.ones((5, 5))
PRIORS = ["gaussian:gradient", "heavy:edges", "auto"]


def patterns() -> np.ndarray:
    row, column = np.indices((256, 256))
    waves = [column * np.cos(angle) + row * np.sin(angle) for angle in np.deg2rad([0, 60, 120])]
    return np.array([np.ones(row.shape), *(1 + np.cos(0.4 * np.pi * wave) for wave in waves)])


def main(scene: str) -> None:
    model = {"patterns": patterns(), "psf": BOX, "boundary": "periodic"}
    data = wellposed.simulate(scene, noise="gaussian:sigma=3.1623", **model)["data"]
    print(f"{'prior':20}{'threads':>8}{'seconds':>9}{'effective draws/s':>19}")
    for prior in PRIORS:
        for threads in (1, 2):
            summary = wellposed.sim(data, prior=prior, noise="gaussian", ess=400, threads=threads, **model).summary
            print(f"{prior:20}{threads:8}{summary['seconds']:9.2f}{summary['ess'] / summary['seconds']:19.1f}")


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else "shapes")
