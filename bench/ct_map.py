"""Time to reach svmbir's error on a sparse, noisy scan of the Shepp-Logan head. Needs `pip install svmbir`.

Each program's prior strength is picked against the truth first. Then each runs for as few iterations as bring it
within 2% of svmbir's final error. Both use one thread, and times are CPU seconds. svmbir's matrix is already in its
cache, and wellposed's time includes starting the program and its files.
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import svmbir
from numpy.typing import NDArray

PROGRAM = Path(__file__).parents[1] / "build" / "wellposed"
SIZE, VIEWS, NOISE = int(sys.argv[1]) if len(sys.argv) > 1 else 256, 64, 0.01
Image = NDArray[np.float32]


def run(folder: Path, words: str) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    line = [str(PROGRAM), *words.split(), "--angles=0:180", "--format=npy", "--threads=1", "--quiet", "--overwrite"]
    done = subprocess.run(line, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode not in (0, 3):
        raise RuntimeError(done.stderr)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main(folder: Path) -> None:
    # The data come from a grid twice as fine, so that they favour neither projector.
    run(folder, f"simulate shepp-logan --size {2 * SIZE},{2 * SIZE} --views {VIEWS} --voxel 0.5 -o scan")
    truth = np.load(folder / "scan/truth.npy").reshape(SIZE, 2, SIZE, 2).mean(axis=(1, 3))
    data = np.load(folder / "scan/data.npy")
    sigma = NOISE * float(data.mean())
    data = (data + np.random.default_rng(0).normal(0, sigma, data.shape)).astype(np.float32)
    np.save(folder / "data.npy", data)

    def error(image: Image) -> float:
        return float(np.sqrt(np.mean((image - truth) ** 2)))

    def theirs(sharpness: float, iterations: int = 100) -> tuple[float, float]:
        angles = np.arange(VIEWS) * np.pi / VIEWS
        options = {"num_threads": 1, "verbose": 0, "max_iterations": iterations, "svmbir_lib_path": str(folder)}
        start = time.process_time()
        image = svmbir.recon(data[:, None], angles, sigma_y=sigma, sharpness=sharpness, **options)[0]
        seconds = time.process_time() - start
        turned = (np.rot90(side, turns) for side in (image, image.T) for turns in range(4))
        return min(map(error, turned)), seconds

    def ours(scale: float, iterations: int) -> tuple[float, float]:
        model = f"--prior laplace:gradient-norm:scale={scale} --noise gaussian:sigma={sigma} --positive --response none"
        words = f"ct data.npy --centre {(SIZE - 1) / 2} --method map {model} --iterations {iterations}"
        seconds = run(folder, f"{words} --no-report -o map")
        return error(np.load(folder / "map/estimate.npy")), seconds

    sharpness = min((-3.0, -2.0, -1.0, 0.0, 1.0), key=theirs)
    goal = 1.02 * theirs(sharpness)[0]
    scale = min((0.5, 1.0, 2.0, 4.0), key=lambda value: ours(value, 40))
    for name, solve, strength in (("svmbir", theirs, sharpness), ("wellposed", ours, scale)):
        for iterations in (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 100):
            reached, seconds = solve(strength, iterations)
            if reached <= goal:
                break
        print(f"{name} at {strength}: error {reached:.3f} (goal {goal:.3f}), {iterations} iterations, {seconds:.2f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
