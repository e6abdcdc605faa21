"""Replacing an earlier run in the output folder."""

import numpy as np


def test_overwriting_a_run_of_many_planes_removes_its_stale_files(command, rng):
    options = {"psf": np.array([1.0, 6, 1]), "boundary": "periodic", "output": "out"}
    first = command("deconv", rng.normal(size=(3, 40)), prior="gaussian:gradient", **options)
    assert len(first.summary["planes"]) == 3 and (first.folder / "std.npy").exists()
    (first.folder / "mine.txt").touch()
    command("deconv", rng.normal(size=(3, 40)), method="inverse", overwrite=True, **options)
    assert sorted(path.name for path in first.folder.iterdir()) == ["estimate.npy", "mine.txt", "summary.json"]
