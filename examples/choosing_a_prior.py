"""Deblur three kinds of scene under four priors, and draw the outcome: python choosing_a_prior.py [FIGURE.png]"""

import sys

import matplotlib.pyplot as plt
import numpy as np

import wellposed

SIZE = 96
PRIORS = ["gaussian:laplacian", "tv", "heavy:edges", "auto"]


def scenes() -> dict[str, np.ndarray]:
    rng = np.random.default_rng(1)
    frequency = np.hypot(*np.meshgrid(np.fft.fftfreq(SIZE), np.fft.fftfreq(SIZE)))
    clouds = np.fft.ifft2(np.fft.fft2(rng.normal(size=(SIZE, SIZE))) / (frequency + 0.02) ** 3).real
    shapes, stars = (
        wellposed.simulate(name, size=(SIZE, SIZE), psf=np.ones(1))["truth"] for name in ("shapes", "stars")
    )
    return {"smooth": 50 + 20 * clouds / clouds.std(), "shapes": shapes, "stars": 10 * stars}


def main(figure_path: str) -> None:
    lag = np.arange(-4, 5)
    psf = np.exp(-(lag**2 + lag[:, None] ** 2) / (2 * 1.3**2))
    figure, rows = plt.subplots(3, 2 + len(PRIORS), figsize=(12, 6.6), layout="constrained")
    for (name, truth), axes in zip(scenes().items(), rows, strict=True):
        data = wellposed.simulate(truth, psf=psf, noise="gaussian:sigma=1")["data"]
        pictures = {name: truth, "data": data}
        for prior in PRIORS:
            estimate = wellposed.deconv(data, psf, prior=prior, ess=100).estimate
            pictures[f"{prior}: {np.sqrt(np.mean((estimate - truth) ** 2)):.2f}"] = estimate
        for axis, (title, picture) in zip(axes, pictures.items(), strict=True):
            axis.imshow(picture, cmap="gray", vmin=0, vmax=100)
            axis.set_title(title, fontsize=10)
            axis.set_axis_off()
    figure.savefig(figure_path, dpi=80)


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else "priors.png")
