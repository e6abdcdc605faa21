"""An option that will do nothing is named in a note, and one that does something is not."""

import numpy as np
import pytest

SCENE = np.repeat([5.0, 30, 10, 20], 10)
VARIANCE = np.linspace(1, 9, 40)


@pytest.fixture
def solve(command, rng):
    data = SCENE + rng.normal(size=40)
    return lambda method, **options: command(
        "deconv", data, psf=np.array([1.0, 6, 1]), boundary="periodic", method=method, **options
    )


def notes_on(result, option):
    return [note for note in result.summary["notes"] if "--" + option.replace("_", "-") in note]


@pytest.mark.parametrize(
    ("method", "option", "value"),
    [
        ("rl", "tolerance", 0.1),
        ("rl", "guess", SCENE),
        ("rl", "variance", VARIANCE),
        ("inverse", "guess", SCENE),
        ("inverse", "variance", VARIANCE),
        ("backproject", "variance", VARIANCE),
        ("map", "draws", 10),
        ("map", "folds", 3),
        ("map", "invert_mask", True),
        ("map", "columns", "1,2"),
        ("vb", "ess", 30),
        ("laplace", "chains", 3),
    ],
)
def test_an_option_that_does_nothing_is_noted(solve, method, option, value):
    result = solve(method, **{option: value})
    (note,) = notes_on(result, option)
    assert note in result.stderr
    np.testing.assert_array_equal(result.estimate, solve(method).estimate)


@pytest.mark.parametrize(
    ("method", "options"),
    [
        ("lsq", {"variance": VARIANCE, "guess": SCENE, "iterations": 2}),
        ("map", {"folds": 3, "tune": "cv", "prior": "gaussian:gradient"}),
        ("map", {"invert_mask": True, "mask": np.arange(40) == 7}),
        ("vb", {"ess": 30, "chains": 3, "save_draws": True}),
    ],
)
def test_one_that_acts_is_not(solve, method, options):
    result = solve(method, **options)
    assert not [note for option in options for note in notes_on(result, option)]


def test_the_sampler_takes_another_methods_option_for_a_forgotten_method(command):
    assert "add --method map" in command.refusal("deconv", SCENE, psf=np.ones(3), tune="gcv")
