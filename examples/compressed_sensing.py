"""Recover 256 unknowns from 80 random sums of them.

The signal is a few tones and a few clicks. Neither cosines nor samples alone describe it briefly, but a dictionary of
both does, and a prior that says so is enough. Nothing is tuned: the number of atoms and their size are learned.
"""

import numpy as np

import wellposed

UNKNOWNS, DATA, TONES, CLICKS, NOISE = 256, 80, 7, 4, 0.03


def main() -> None:
    rng = np.random.default_rng(0)
    cosines = np.cos(np.pi * np.outer(np.arange(UNKNOWNS) + 0.5, np.arange(UNKNOWNS)) / UNKNOWNS)
    atoms = np.hstack([cosines / np.linalg.norm(cosines, axis=0), np.eye(UNKNOWNS)])
    used = np.concatenate([rng.choice(UNKNOWNS, TONES, False), UNKNOWNS + rng.choice(UNKNOWNS, CLICKS, False)])
    signal = atoms[:, used] @ (rng.choice([-1, 1], used.size) * rng.uniform(0.5, 2, used.size))
    matrix = rng.normal(size=(DATA, UNKNOWNS))
    data = matrix @ signal + rng.normal(0, NOISE, DATA)

    print(f"{DATA} data, {UNKNOWNS} unknowns, {used.size} of {atoms.shape[1]} atoms")
    print(f"{'prior':32}{'error':>8}{'in 95% interval':>18}{'atoms found':>14}")
    for prior in ("gaussian:identity", "bernoulli-gaussian:dictionary"):
        dictionary = atoms if prior.endswith("dictionary") else None
        result = wellposed.linear(data, matrix, prior=prior, noise=f"gaussian:sigma={NOISE}", dictionary=dictionary)
        error = np.linalg.norm(result.estimate - signal) / np.linalg.norm(signal)
        covered = np.mean((result.lower <= signal) & (signal <= result.upper))
        found = np.sum(result.nonzero > 0.5) if "nonzero" in result else "-"
        print(f"{prior:32}{error:8.1%}{covered:18.0%}{found:>14}")


if __name__ == "__main__":
    main()
