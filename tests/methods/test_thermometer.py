"""The worked example."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.slow
def test_better_priors_give_smaller_errors(tmp_path):
    example = [
        sys.executable,
        "-W",
        "error::UserWarning",
        "-W",
        "error::RuntimeWarning",
        ROOT / "examples/thermometer.py",
        tmp_path / "figure.png",
    ]
    settings = os.environ | {"PYTHONPATH": str(ROOT / "python")}
    lines = subprocess.run(example, env=settings, check=True, capture_output=True, text=True).stdout.splitlines()
    record, inverse, wiener, quadratic, l1, posterior = (float(line.split()[-2]) for line in lines)
    assert max(l1, posterior) < 0.7 * min(wiener, quadratic)
    assert max(wiener, quadratic) < 0.4 * record < inverse
    assert (tmp_path / "figure.png").stat().st_size > 10000
