"""Runs the C reader and writer through the small program wp_convert."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

PROGRAM = Path(__file__).parents[2] / os.environ.get("WP_BUILD", "build") / "tests" / "wp_convert"


@dataclass
class Array:
    values: np.ndarray
    kinds: str  # a letter for each axis: S(pace), T(ime), C(hannel) or ?
    steps: list
    origins: list
    units: list
    value_unit: str


class Files:
    def run(self, *words, **options):
        return subprocess.run(
            [PROGRAM, *words], capture_output=True, text=True, errors="replace", timeout=60, **options
        )

    def output(self, *words):
        done = self.run(*words)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    def read(self, *words):
        """Reads the array whole and in small tiles, which must agree."""
        value_unit, *lines = self.output("-o", "whole.npy", "-f", "npy", *words).splitlines()
        self.output("-o", "tiled.npy", "-f", "npy", "-t", "7", *words)
        values = np.load("whole.npy")
        np.testing.assert_array_equal(np.load("tiled.npy"), values)
        _, kinds, steps, origins, units = zip(*(line.split("\t") for line in lines), strict=True)
        return Array(values, "".join(kinds), [*map(float, steps)], [*map(float, origins)], [*units], value_unit)

    def check(self, expected, *words):
        array = self.read(*words)
        np.testing.assert_array_equal(array.values, np.asarray(expected).astype("f4"), strict=True)
        return array

    def write(self, path, *words):
        self.output("-o", path, "-t", "5", *words)
        return path

    def refusal(self, *words):
        done = self.run("-p", *words)
        assert done.returncode == 2, done.stdout
        assert done.stderr.count("\n") == 1
        return done.stderr


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Files()


@pytest.fixture
def noise():
    """Random arrays that use the range of their type."""
    generator = np.random.default_rng(1)

    def make(shape, dtype="f4"):
        dtype = np.dtype(dtype)
        if dtype.kind in "iu":
            native = dtype.newbyteorder("=")
            return generator.integers(np.iinfo(native).min, np.iinfo(native).max, shape, native).astype(dtype)
        values = generator.normal(0, 100, shape)
        return values > 0 if dtype.kind == "b" else values.astype(dtype)

    return make
