"""Undo a thermometer's lag, five ways, and draw them in one figure: python thermometer.py [FIGURE.png]

The probe is moved between baths, and follows each change with a time constant of 12 s. Nothing is tuned by hand.
"""

import sys
from typing import Any

import matplotlib.pyplot as plt
import numpy as np

import wellposed

LAG, NOISE, STEP = 12.0, 0.3, 0.5  # seconds, degrees, seconds
BATHS = [(20, 20.0), (50, 45.0), (10, 5.0), (40, 32.0), (6, 55.0), (114, 20.0)]  # seconds, degrees

# The inverse filter needs a periodic record. This one is, since it starts and ends at rest.
METHODS: dict[str, dict[str, Any]] = {
    "Inverse filter": {"method": "inverse", "boundary": "periodic"},
    "Wiener filter, self-tuned": {"method": "wiener"},
    "Quadratic penalty on the slope, by GCV": {"method": "tikhonov", "prior": "gaussian:gradient", "tune": "gcv"},
    "L1 penalty on the slope, by the evidence": {"method": "map", "prior": "laplace:gradient"},
    "Posterior mean and 95% interval": {},
}


def main(figure_path: str) -> None:
    truth = np.concatenate([np.full(round(seconds / STEP), degrees) for seconds, degrees in BATHS])
    time = STEP * np.arange(truth.size)
    response = np.exp(-np.arange(0, 7 * LAG, STEP) / LAG)
    response /= response.sum()
    record = np.convolve(np.pad(truth, (response.size - 1, 0), "edge"), response, "valid")
    record += np.random.default_rng(0).normal(0, NOISE, truth.size)

    results = {name: wellposed.deconv(record, response, psf_origin=0, **options) for name, options in METHODS.items()}
    curves = {"The record": record} | {name: result.estimate for name, result in results.items()}
    figure, panels = plt.subplots(3, 2, figsize=(11, 7.5), sharex=True, sharey=True, layout="constrained")
    for panel, (name, curve) in zip(panels.flat, curves.items(), strict=True):
        error = np.sqrt(np.mean((curve - truth) ** 2))
        print(f"{name:44}{error:6.2f} °C")
        panel.plot(time, truth, color="0.65", linewidth=2.5, label="true temperature")
        panel.plot(time, curve, color="C0", linewidth=1)
        if name in results and "std" in results[name]:
            panel.fill_between(time, results[name].lower, results[name].upper, color="C0", alpha=0.3, linewidth=0)
        panel.set_title(name, loc="left", fontsize=11)
        panel.set_title(f"error {error:.2f} °C", loc="right", fontsize=10, color="0.4")
        panel.spines[["top", "right"]].set_visible(False)
    panels[0, 0].set(ylim=(-10, 70))
    panels[0, 0].legend(frameon=False)
    figure.supxlabel("time (s)", fontsize=11)
    figure.supylabel("temperature (°C)", fontsize=11)
    figure.savefig(figure_path, dpi=100)


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else "thermometer.png")
