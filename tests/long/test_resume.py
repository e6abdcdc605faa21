"""Interruptions, --resume and --time."""

import os
import resource
import shutil
import signal
import subprocess
import tarfile
import zlib
from pathlib import Path

import h5py
import numpy as np
import pytest
from stopping import (
    PSF,
    assert_same_results,
    blocks,
    ends_in_nan,
    is_unfinished,
    read_archive,
    start,
    stop_at,
    summary_of,
    until_in_time,
    wait_for_change,
    write_archive,
)

IMAGE = blocks((24, 24))
OFTEN = "0.001s"
PLAIN = {"psf": PSF, "prior": "tv", "noise": "gaussian"}
ENDLESS = PLAIN | {"draws": 10**9, "warmup": 5}
STATE = "out/checkpoint/0.state"

KINDS = {
    "auto": {"prior": "auto", "noise": "auto", "ess": 20},
    "bounded": {"positive": True, "draws": 30, "warmup": 20, "chains": 3, "threads": 2},
    "robust noise": {"noise": "student", "saturation": 58, "draws": 20, "warmup": 20},
    "camera": {"noise": "camera", "prior": "huber:gradient", "draws": 20, "warmup": 20},
    "counts": {"noise": "poisson", "draws": 20, "warmup": 20},
    "gaussian labels": {"prior": "gaussian-mixture:identity", "draws": 20, "warmup": 20},
    "potts": {"prior": "potts:identity", "draws": 30, "warmup": 20},
    "spikes": {"prior": "bernoulli-gaussian:identity", "draws": 30, "warmup": 20},
    "wavelets": {"prior": "laplace:wavelet", "draws": 20, "warmup": 20},
    "draws and regions": {"save_draws": True, "regions": np.tri(24), "draws": 30, "warmup": 20},
}


def in_stages(words, path):
    """Stops the run again and again, in each way, until it ends. False if it never left results so far."""
    stopped = False
    for turn in range(200):
        number = (signal.SIGTERM, signal.SIGKILL, signal.SIGINT)[turn % 3]
        status, said = stop_at([*words, "--resume"], path, number, times=1 + turn**2 // 2)
        assert "start again" not in said
        if status in (0, 3):
            return stopped
        assert status == -number, said
        stopped |= is_unfinished()
    raise AssertionError("it never ended")


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_a_broken_run_ends_with_the_same_bits(command, kind):
    options = PLAIN | KINDS[kind]
    whole = command("deconv", IMAGE, status=(0, 3), **options)
    words = command.words("deconv", IMAGE, output="out", checkpoint=OFTEN, **options)
    until_in_time(lambda: in_stages(words, STATE))
    assert_same_results(whole.folder, "out")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["ct", "scatter"])
def test_other_instruments_end_with_the_same_bits(command, name):
    """One has unknowns beside its image, and the other a nonlinear model."""
    if name == "ct":
        options = {"angles": "0:180"}
        disc = np.sqrt(np.maximum(100 - (np.arange(24) - 11.5) ** 2, 0)) / 10
        data = disc + 0.01 * np.random.default_rng(0).normal(size=(20, 24))
    else:
        options = {"layout": "fresnel2001", "field": 0.1}
        made = command(
            "simulate", "rods", size="16,16", contrast=0.3, frequencies="2GHz", noise="gaussian:sigma=0.003", **options
        )
        data, options = made.folder / "data.csv", options | {"size": 8, "method": "sample"}
    options |= {"draws": 12, "warmup": 12}
    whole = command(name, data, status=(0, 3), **options)
    words = command.words(name, data, output="out", checkpoint=OFTEN, **options)
    until_in_time(lambda: in_stages(words, STATE))
    assert_same_results(whole.folder, "out")


def test_results_so_far_are_marked_and_sound(command):
    words = command.words("deconv", IMAGE, output="out", checkpoint="0.05s", no_report=False, **ENDLESS)
    status, said = stop_at(words, STATE, signal.SIGINT, times=4)
    assert (status, "--resume" in said) == (-signal.SIGINT, True)
    summary = summary_of("out")
    assert (summary["finished"], summary["converged"]) == (False, False)
    assert summary["advice"] in Path("out/report.html").read_text()
    full = command("deconv", IMAGE, status=(0, 3), draws=100, **PLAIN)
    assert np.median(abs(np.load("out/estimate.npy") - full.estimate) / full.std) < 2
    assert "--resume" in command("deconv", IMAGE, output="out", status=(2,), **ENDLESS).stderr


@pytest.mark.parametrize(
    ("first", "second"), [({"draws": 60}, {"draws": 9}), ({"draws": 2500, "ess": 700}, {"ess": 10})]
)
def test_asking_for_less_loses_no_draw(command, first, second):
    options = PLAIN | {"warmup": 10, "output": "out", "checkpoint": "1h", "status": (0, 3)}
    before = command("deconv", IMAGE[:12, :12], **options | first)
    estimate, ess = before.estimate, before.summary["ess"]
    after = command("deconv", IMAGE[:12, :12], resume=True, **options | second)
    assert "start again" not in after.stderr
    assert (after.summary["draws"], after.summary["ess"]) == (2 * first["draws"], ess)
    np.testing.assert_array_equal(after.estimate, estimate)


def test_a_run_stopped_in_warm_up_has_a_rough_result(command):
    stop_at(command.words("deconv", IMAGE, output="out", checkpoint=OFTEN, warmup=10**6, **PLAIN), STATE, times=8)
    assert "warming up" in summary_of("out")["approximate"]
    assert np.corrcoef(np.load("out/estimate.npy").ravel(), IMAGE.ravel())[0, 1] > 0.8


@pytest.mark.slow
@pytest.mark.parametrize(("method", "threads"), [("sample", 1), ("map", 1), ("sample", 2)])
def test_finished_planes_are_kept(command, method, threads):
    stack = blocks((30 if method == "map" else 20, 24, 24))
    stack[1] = 7
    options = PLAIN | {"method": method, "no_report": False} | ({"draws": 60} if method == "sample" else {})
    whole = command("deconv", stack, status=(0, 3), **options)
    words = command.words("deconv", stack, output="out", threads=threads, **options)
    kept = [Path(f"out/checkpoint/{plane}.result") for plane in (0, 2)]
    until_in_time(
        lambda: (
            ends_in_nan(words, kept[1]) and all(path.exists() and read_archive(path)[0]["finished"] for path in kept)
        )
    )
    so_far = np.load("out/estimate.npy")
    np.testing.assert_array_equal(so_far[1:3], whole.estimate[1:3])
    assert np.isnan(so_far[-1]).all()
    assert summary_of("out")["planes"][-1] == {"finished": False}

    header, values = read_archive("out/checkpoint/2.result")
    assert (header["format_version"], header["arrays"][0]) == (
        2,
        {"name": "estimate", "role": "result", "shape": [24, 24]},
    )
    np.testing.assert_array_equal(np.frombuffer(values, "<f4", 24 * 24), whole.estimate[2].ravel())

    # One plane's file is damaged, and another's is from another release and marked, to show that it is used.
    Path("out/checkpoint/0.result").write_bytes(Path("out/checkpoint/0.result").read_bytes()[:-99])
    write_archive("out/checkpoint/2.result", header | {"version": "0.0.1"}, np.float32(-5).tobytes() + values[4:])
    assert subprocess.run([*words, "--resume"], check=False).returncode == whole.status
    resumed = np.load("out/estimate.npy")
    assert resumed[2, 0, 0] == -5
    resumed[2, 0, 0] = whole.estimate[2, 0, 0]
    np.testing.assert_array_equal(resumed, whole.estimate)
    assert summary_of("out")["planes"] == whole.summary["planes"]
    assert not Path("out/checkpoint").exists()


@pytest.mark.parametrize("checkpoint", ["1h", None])
def test_a_finished_run_is_extended(command, checkpoint):
    stack = blocks((2, 24, 24))
    options = PLAIN | {"warmup": 10, "status": (0, 3)}
    command("deconv", stack, output="out", draws=10, checkpoint=checkpoint, **options)
    assert Path("out/checkpoint/1.final").exists() == bool(checkpoint)
    extended = command("deconv", stack, output="out", draws=25, resume=True, **options)
    assert ("starts again" in extended.stderr) != bool(checkpoint)
    assert_same_results(command("deconv", stack, draws=25, **options).folder, "out")

    before = Path("out/estimate.npy").stat().st_mtime_ns
    again = command("deconv", stack, output="out", draws=25, resume=True, **options)
    assert (again.status, Path("out/estimate.npy").stat().st_mtime_ns) == (extended.status, before)


def test_an_interrupted_extension_leaves_the_finished_results(command):
    first = command("deconv", IMAGE, output="out", status=(3,), **ENDLESS | {"draws": 10}).estimate
    stop_at(command.words("deconv", IMAGE, output="out", resume=True, checkpoint=OFTEN, **ENDLESS), STATE)
    assert summary_of("out")["finished"]
    np.testing.assert_array_equal(np.load("out/estimate.npy"), first)


def test_changed_inputs_are_refused(command):
    np.save("data.npy", IMAGE)
    stop_at(command.words("deconv", "data.npy", output="out", checkpoint=OFTEN, **ENDLESS), STATE, signal.SIGKILL)
    saved = Path(STATE).read_bytes()
    options = ENDLESS | {"output": "out", "resume": True, "draws": 10}
    changes = {
        "--psf": {"psf": PSF[1:-1]},
        "--seed": {"seed": 99},
        "--positive": {"positive": True},
        "--warmup": {"warmup": None},
    }
    for cause, change in changes.items():
        assert cause in command("deconv", "data.npy", status=(2,), **options | change).stderr
    shutil.move("data.npy", "moved.npy")
    np.save("data.npy", IMAGE + np.eye(24))
    assert "data have changed" in command("deconv", "data.npy", status=(2,), **options).stderr
    assert Path(STATE).read_bytes() == saved
    assert command("deconv", "moved.npy", status=(0, 3), threads=2, **options).summary["finished"]
    assert "data have changed" in command("deconv", "data.npy", status=(2,), **options).stderr


@pytest.mark.parametrize("fault", ["torn", "another layout", "later format"])
def test_state_that_can_not_be_used(command, fault):
    options = PLAIN | {"warmup": 10, "draws": 40}
    stop_at(command.words("deconv", IMAGE, output="out", checkpoint=OFTEN, **options | {"draws": 10**9}), STATE)
    header, rest = read_archive(STATE)
    header |= {"format_version": 3} if fault == "later format" else {}
    write_archive(STATE, header, rest[:-40] if fault == "another layout" else rest)
    if fault == "torn":
        os.truncate(STATE, 5000)
    if fault == "later format":
        assert "later release" in command("deconv", IMAGE, output="out", resume=True, status=(2,), **options).stderr
        assert Path(STATE).exists()
    else:
        command("deconv", IMAGE, output="out", resume=True, status=(0, 3), **options)
        assert_same_results(command("deconv", IMAGE, status=(0, 3), **options).folder, "out")


def test_a_checkpoint_that_does_not_fit_the_disk_does_not_cost_the_run(command):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (60000, 60000))

    words = command.words("deconv", IMAGE, output="out", checkpoint=OFTEN, draws=8, warmup=5, **PLAIN)
    done = subprocess.run(words, capture_output=True, text=True, check=False, preexec_fn=limit_files)
    assert (done.returncode, "checkpoint was not saved" in done.stderr) == (3, True)
    assert set(os.listdir("out")) == {"summary.json", *summary_of("out")["files"]}


def test_two_runs_do_not_share_a_folder(command):
    with start(command.words("deconv", IMAGE, output="out", checkpoint=OFTEN, **ENDLESS)) as process:
        assert wait_for_change(process, STATE)
        assert "another run" in command("deconv", IMAGE, output="out", resume=True, status=(2,), **ENDLESS).stderr


@pytest.mark.slow
def test_a_time_limit_is_shared_between_planes_and_changes_no_bit(command):
    stack = blocks((2, 24, 24))
    limited = command("deconv", stack, output="out", time="2s", status=(3,), **ENDLESS)
    assert "--time" in limited.stderr
    assert limited.summary["finished"] is False
    assert np.isfinite(limited.estimate).all()
    options = ENDLESS | {"draws": max(plane["draws"] for plane in limited.summary["planes"]) // 2 + 9, "status": (0, 3)}
    command("deconv", stack, output="out", resume=True, **options)
    assert_same_results(command("deconv", stack, **options).folder, "out")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"time": "10"}, "unit"),
        ({"time": "1e-9s"}, "ran out"),
        ({"checkpoint": "often"}, "10m"),
        ({"memory": "4"}, "4G"),
    ],
)
def test_bad_budgets(command, options, cause):
    assert cause in command.refusal("deconv", IMAGE, **PLAIN, **options)


def test_a_file_of_the_user_is_never_lost(command):
    Path("out").mkdir()
    Path("out/edges.npy").write_text("mine")
    result = command("deconv", IMAGE, output="out", draws=8, warmup=5, status=(3,), **PLAIN)
    assert (Path("out/edges.npy.~1~").read_text(), result.edges.shape) == ("mine", IMAGE.shape)
    assert any("edges.npy.~1~" in note for note in result.summary["notes"])


def test_a_checkpoint_of_format_1_opens(command):
    """Written out here as the first release wrote it, so that no later one can drift from it."""
    np.save("data.npy", blocks((2, 24, 24)))
    np.save("psf.npy", PSF)
    files = {name: Path(f"{name}.npy").read_bytes() for name in ("data", "psf")}
    inputs = {name: [{"text": "old", "bytes": len(raw), "crc32": zlib.crc32(raw)}] for name, raw in files.items()}
    inputs |= {"command": [{"text": "deconv"}], "method": [{"text": "wiener"}], "no-report": [{"text": ""}]}
    release = {"format_version": 1, "version": "0.0.1"}
    result = {
        "finished": True,
        "description": {"converged": True, "noise": {"law": "gaussian", "sigma": {"mean": 7.5}}, "priors": []},
        "notes": ["an old note"],
        "length": {"draws": 0, "ess": 200},
        "arrays": [{"name": "estimate", "role": "result", "shape": [24, 24]}],
    }
    Path("out/checkpoint").mkdir(parents=True)
    write_archive("out/checkpoint/run", release | {"inputs": inputs}, b"")
    write_archive("out/checkpoint/0.result", release | result, IMAGE.astype("<f4").tobytes())
    resumed = command("deconv", "data.npy", psf="psf.npy", method="wiener", seed=0, output="out", resume=True)
    np.testing.assert_array_equal(resumed.estimate[0], IMAGE.astype(np.float32))
    assert np.isfinite(resumed.estimate[1]).all()
    assert (resumed.summary["noise"]["sigma"]["mean"], resumed.summary["notes"]) == (7.5, ["an old note"])


@pytest.mark.parametrize("same_problem", [True, False])
def test_the_chains_of_format_1_carry_on(command, same_problem):
    """The archive is a default run that release 0.2.0 left in mid-sampling, with its inputs and its draws of sigma."""
    with tarfile.open(Path(__file__).with_name("stopped_by_0.2.0.tar.xz")) as archive:
        Path("out/checkpoint").mkdir(parents=True)
        for member in archive:
            Path(member.name).write_bytes(archive.extractfile(member).read())
    header, rest = read_archive("out/checkpoint/0.settled")
    assert header["format_version"] == read_archive(STATE)[0]["format_version"] == 1
    if not same_problem:
        # The last number is part of the settled problem's signature.
        changed = np.frombuffer(rest[-8:], "<f8") * 1.02
        write_archive("out/checkpoint/0.settled", header, rest[:-8] + changed.tobytes())
    options = {"psf": "psf.txt", "warmup": 20, "draws": 200, "seed": 0, "device": None, "status": (0, 3)}
    resumed = command("deconv", "signal.txt", output="out", resume=True, **options)
    assert ("start again" in resumed.stderr) != same_problem
    assert (resumed.summary["finished"], resumed.summary["draws"]) == (True, 400)
    if same_problem:
        before = np.loadtxt("sigma.txt")
        with h5py.File("out/chains.nc") as chains:
            np.testing.assert_allclose(chains["posterior/noise.sigma"][:, : before.shape[1]], before, rtol=1e-6)
