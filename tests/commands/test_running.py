"""The command as a program: help, statuses, the output folder, signals, the terminal and memory."""

import os
import pty
import resource
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import dense
import numpy as np
import pytest

PSF = dense.bell((5, 5), 1)
IMAGE = dense.blur(np.kron(np.eye(4), np.full((6, 6), 50)), PSF) + np.random.default_rng(0).normal(size=(24, 24))
QUICK = {"psf": PSF, "prior": "gaussian:gradient", "noise": "gaussian", "boundary": "periodic"}
ENDLESS = QUICK | {"prior": "tv", "draws": 10**9, "warmup": 5}


def run(command, *words):
    return subprocess.run([command.program, *words], capture_output=True, text=True, check=False, timeout=60)


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


@pytest.mark.parametrize("name", ["deconv", "sim", "linear", "simulate", "demo"])
def test_help_has_examples_that_use_its_options(command, name):
    assert f"\n  {name} " in run(command, "--help").stdout
    done = run(command, name, "--help")
    assert (done.returncode, done.stderr, done.stdout) == (0, "", run(command, "help", name).stdout)
    examples = [shlex.split(line) for line in done.stdout.splitlines() if line.startswith(f"  wellposed {name}")]
    assert examples
    for option in {word for example in examples for word in example if word.startswith("--")}:
        assert f"\n  {option} " in done.stdout


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("", "no command"),
        ("deblur a.npy -o out", "deblur"),
        ("deconv a.npy --psf p.npy", "-o DIR"),
        ("deconv --psf p.npy -o out", "needs a file"),
        ("deconv a.npy -o out", "--psf"),
        ("deconv a.npy --psf -o out", "--psf"),
        ("deconv a.npy --pfs p.npy -o out", "pfs"),
        ("deconv b.npy --psf p.npy -o out/deep/er", "b.npy"),
        ("deconv a.npy --psf p.npy -o a.npy", "-o folder"),
    ],
)
def test_bad_usage(command, words, cause):
    np.save("a.npy", IMAGE)
    np.save("p.npy", PSF)
    done = run(command, *words.split())
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert cause in done.stderr
    assert sorted(os.listdir()) == ["a.npy", "p.npy"]


BAD_OPTIONS = [
    ({"psf": 0 * PSF}, "all zeros"),
    ({"psf": PSF * np.nan}, "NaN"),
    ({"psf": np.ones((3, 3, 3))}, "more axes"),
    ({"psf_origin": "5,0"}, "count from 0"),
    ({"prior": "tv:scale=-1"}, "positive"),
    ({"prior": "laplace"}, "transform"),
    ({"prior": "heavy:gradient:shape=0.1"}, "improper"),
    ({"prior": "gaussian:dz"}, "dz"),
    ({"noise": "pink"}, "choose from"),
    ({"noise": "poisson"}, "negative"),
    ({"boundary": "mirror"}, "periodic"),
    ({"bounds": "3,1"}, "lower one first"),
    ({"chains": 0}, "chains"),
    ({"axes": "ZYX"}, "24x24"),
    ({"format": "gif"}, "gif"),
    ({"mask": np.ones((5, 5))}, "24x24"),
    ({"mask": np.zeros((24, 24))}, "nothing was measured"),
    ({"variance": -np.ones((24, 24))}, "positive"),
    ({"saturation": "high"}, "level"),
    ({"regions": np.full((24, 24), 0.5)}, "whole labels"),
    ({"positive": True, "sampler": "rjpo"}, "--sampler auto"),
]


@pytest.mark.parametrize(("options", "cause"), BAD_OPTIONS, ids=[cause for _, cause in BAD_OPTIONS])
def test_bad_options(command, options, cause):
    assert cause in command.refusal("deconv", IMAGE, **QUICK | options)


def test_models_that_do_not_fit_the_data(command):
    assert "one row per datum" in command.refusal("linear", np.ones(5), matrix=np.ones((4, 3)))
    assert "--shape" in command.refusal("linear", np.ones(4), matrix=np.ones((4, 3)), shape="2,2")
    assert "improper" in command.refusal(
        "linear", np.ones(1), matrix=np.array([[1.0, -1]]), prior="gaussian:dx:scale=1"
    )
    assert "per frame" in command.refusal("sim", np.ones((3, 8, 8)), patterns=np.ones((2, 8, 8)), psf=PSF)


def test_a_fault_in_a_later_plane_leaves_nothing(command):
    assert "plane 1" in command.refusal("deconv", IMAGE, np.where(IMAGE > 45, np.inf, IMAGE), **QUICK)


@pytest.mark.parametrize(("options", "advice"), [({"draws": 8}, "--draws"), ({"chains": 1}, "--chains")])
def test_an_unconverged_run_writes_results_and_advice(command, options, advice):
    result = command("deconv", IMAGE, sampler="rjpo", status=(3,), **QUICK, **options)
    assert result.stderr.count("\n") == 1
    assert advice in result.summary["advice"] in result.stderr
    assert result.summary["converged"] is False
    assert result.std.shape == IMAGE.shape


def test_results_are_only_replaced_when_asked(command):
    before = contents(command("deconv", IMAGE, output="out", save_draws=True, **QUICK).folder)
    assert "--overwrite" in command("deconv", 2 * IMAGE, output="out", status=(2,), **QUICK).stderr
    command("deconv", IMAGE * np.inf, output="out", overwrite=True, status=(2,), **QUICK)
    assert contents("out") == before

    Path("out/notes.txt").write_text("mine")
    result = command("deconv", IMAGE, output="out", overwrite=True, format="tif", **QUICK)
    assert set(contents("out")) == {"notes.txt", "summary.json", *result.summary["files"]}
    assert not list(result.folder.glob("*.npy"))


def test_overwriting_spares_the_input(command):
    made = command("simulate", IMAGE, psf=PSF, noise="gaussian:sigma=1", output="out")
    command("deconv", "out/data.npy", output="out", overwrite=True, **QUICK)
    assert made.data.shape == made.truth.shape == made.estimate.shape


@pytest.mark.slow
@pytest.mark.parametrize(
    "options", [{"method": "vb"}, {"method": "laplace", "positive": True, "prior": "huber:gradient"}]
)
def test_solves_that_run_side_by_side_change_no_bit(command, rng, options):
    data = np.kron(rng.random((3, 3)), np.full((9, 9), 50)) + rng.normal(size=(27, 27))
    first, *others = (command("deconv", data, psf=PSF, threads=threads, draws=14, **options) for threads in (1, 2, 3))
    for other in others:
        np.testing.assert_array_equal(first.estimate, other.estimate)
        np.testing.assert_array_equal(first.std, other.std)


@pytest.mark.slow
def test_threads_do_not_change_the_bits(command, rng):
    data = np.kron(rng.random((20, 20)), np.full((13, 13), 50)) + rng.normal(size=(260, 260))
    options = {"psf": PSF, "prior": "tv", "noise": "gaussian", "warmup": 2, "draws": 2, "cg_steps": 5, "status": (3,)}
    first, second, third = (command("deconv", data, threads=threads, **options).std for threads in (1, 2, 5))
    np.testing.assert_array_equal(first, second)
    np.testing.assert_array_equal(first, third)
    assert (command("deconv", data, seed=12345, **options).std != first).any()


def start_on_a_terminal(words):
    """The process, once it has drawn a bar with the time left."""
    screen, terminal = pty.openpty()
    process = subprocess.Popen(words, stderr=terminal, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    os.close(terminal)
    shown = b""
    while b" left" not in shown:
        shown += os.read(screen, 4096)
    assert b"\r[" in shown
    return process, screen


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_leaves_no_draws_and_no_drafts(command, number):
    process, screen = start_on_a_terminal(command.words("deconv", IMAGE, output="new/out", save_draws=True, **ENDLESS))
    try:
        process.send_signal(number)
        assert process.wait(20) == -number
    finally:
        process.kill()
        os.close(screen)
    names = os.listdir("new/out")
    assert {"summary.json", "estimate.npy", "checkpoint"} <= set(names)
    assert not [name for name in names if name.startswith((".", "draws"))]


def test_there_is_no_bar_off_a_terminal(command):
    assert command("deconv", IMAGE, **QUICK | {"sampler": "rjpo", "draws": 4000}).stderr == ""


def test_a_full_disk_leaves_nothing(command):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    words = command.words("deconv", IMAGE, output="out", **QUICK)
    done = subprocess.run(words, capture_output=True, text=True, check=False, preexec_fn=limit_files)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert not Path("out").exists()


def peak_bytes(words):
    """A child's peak starts at its parent's, so a small interpreter stands between."""
    script = "import os, sys; print(os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)[2].ru_maxrss)"
    return 1024 * int(
        subprocess.run([sys.executable, "-S", "-c", script, *words], capture_output=True, check=True).stdout
    )


@pytest.mark.slow
def test_memory(command, rng):
    def peak(side, draws):
        data = np.kron(rng.random((side // 8, side // 8)), np.full((8, 8), 50)) + rng.normal(size=(side, side))
        options = {"psf": PSF, "prior": "heavy:edges", "noise": "gaussian", "warmup": 2, "cg_steps": 2}
        return peak_bytes(command.words("deconv", data, draws=draws, **options))

    small = peak(128, 4)
    size_of_draws = 4 * 2 * 100 * 128**2
    assert peak(128, 100) - small < size_of_draws / 10
    per_unknown_and_chain = (peak(512, 4) - small) / (512**2 - 128**2) / 2
    assert 50 < per_unknown_and_chain < 275
