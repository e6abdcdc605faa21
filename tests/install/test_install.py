"""Each way of installing gives something that works away from the checkout."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
BUILD = ROOT / os.environ.get("WP_BUILD", "build")
EXAMPLES = ROOT / "examples" / "c"
HAS_MODULE = (BUILD / "libwellposed_cuda.so").exists()

USE_PACKAGE = """
import importlib.metadata, pathlib, sys, numpy, wellposed
folder = pathlib.Path(wellposed.__file__).parent
assert folder.parent == pathlib.Path(sys.argv[1]) and (folder / "py.typed").exists()
assert importlib.metadata.version("wellposed") == wellposed.__version__
result = wellposed.simulate(numpy.eye(5)[2], psf=[1, 2, 1])
numpy.testing.assert_allclose(result.data, [0, 0.25, 0.5, 0.25, 0], atol=1e-6)
"""


def run(*words, cwd=None, status=0, **variables):
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    done = subprocess.run(words, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def check_command(program, folder):
    (folder / "psf.txt").write_text("1\n2\n1\n")
    run(program, "simulate", "shapes", "--size", "32", "--psf", "psf.txt", "--format", "npy", "-o", "out", cwd=folder)
    assert (folder / "out" / "data.npy").exists()


def check_finds_module(program, folder):
    """With the GPUs hidden, the refusal is the module's own."""
    if HAS_MODULE:
        words = [program, "deconv", "out/data.npy", "--psf", "psf.txt", "--device", "cuda", "-o", "solved"]
        assert "no GPU can be used" in run(*words, cwd=folder, status=2, CUDA_VISIBLE_DEVICES="")


@pytest.fixture
def checkout(tmp_path):
    """A repository of the working tree as it is now, committed or not."""
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    copy = tmp_path / "checkout"
    for name in run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT).split("\0"):
        if (ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(ROOT / name, copy / name)
    variables = {"GIT_CONFIG_GLOBAL": os.devnull}
    run("git", "init", cwd=copy, **variables)
    run("git", "add", ".", cwd=copy, **variables)
    run("git", "-c", "user.name=test", "-c", "user.email=", "commit", "-m", "Copy", cwd=copy, **variables)
    return copy


def pip(folder, *words, cuda=False, **variables):
    """Builds with the main build's compiler, flags and relative paths, so that ccache has every object already."""
    cache = dict(re.findall(r"^(\w+):\w+=(.*)", (BUILD / "CMakeCache.txt").read_text(), re.MULTILINE))
    definitions = f"WP_WERROR={cache['WP_WERROR']};WP_CUDA={'ON' if cuda and HAS_MODULE else 'OFF'}"
    variables |= {"CC": cache["CMAKE_C_COMPILER"], "SKBUILD_CMAKE_DEFINE": definitions}
    variables |= {"TMPDIR": folder, "CCACHE_BASEDIR": folder, "CMAKE_C_COMPILER_LAUNCHER": shutil.which("ccache") or ""}
    variables |= {"SKBUILD_BUILD_DIR": "build", "CMAKE_GENERATOR": cache["CMAKE_GENERATOR"]}
    offline = ["--no-build-isolation", "--no-deps", "--no-index", "--no-cache-dir"]
    return run(sys.executable, "-m", "pip", *words, *offline, cwd=folder, **variables)


@pytest.mark.parametrize("way", ["wheel", "checkout", "git"])
def test_pip(way, checkout, tmp_path):
    source = f"git+{checkout.as_uri()}" if way == "git" else checkout
    if way == "wheel":
        pip(tmp_path, "wheel", checkout, cuda=True)
        (source,) = tmp_path.glob("*.whl")
        assert source.name.endswith(f"-py3-none-{sysconfig.get_platform().replace('-', '_')}.whl")
    site = tmp_path / "site"
    pip(tmp_path, "install", "--target", site, source)
    shutil.rmtree(checkout)
    run(sys.executable, "-c", USE_PACKAGE, site, cwd=tmp_path, PYTHONPATH=site, WP_BUILD="nowhere")
    check_command(site / "bin" / "wellposed", tmp_path)
    if way == "wheel":
        check_finds_module(site / "bin" / "wellposed", tmp_path)
        assert (site / "wellposed" / "libwellposed_cuda.so").exists() == HAS_MODULE


def test_pip_names_the_missing_packages(checkout, tmp_path):
    message = pip(tmp_path, "wheel", checkout, status=1, PKG_CONFIG_LIBDIR=tmp_path, PKG_CONFIG_PATH="")
    assert re.search("apt-get install .*libtiff-dev .*libhdf5-dev", message)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """Moved after it is installed, as packagers do."""
    folder = tmp_path_factory.mktemp("install")
    run("cmake", "--install", BUILD, "--prefix", folder / "staging")
    return (folder / "staging").rename(folder / "prefix")


@pytest.fixture(scope="module")
def library(prefix):
    (path,) = prefix.rglob("libwellposed.so")
    return path


def test_command(prefix, tmp_path):
    check_command(prefix / "bin" / "wellposed", tmp_path)
    check_finds_module(prefix / "bin" / "wellposed", tmp_path)


def test_library_exports_the_header_and_no_more(prefix, library):
    declared = re.findall(r"^WP_API .*?(\w+)\(", (prefix / "include" / "wellposed.h").read_text(), re.MULTILINE)
    exported = run("nm", "--dynamic", "--defined-only", "--format=just-symbols", library).split()
    assert sorted(exported) == sorted(declared)
    assert re.search(r"soname: \[libwellposed\.so\.\d", run("readelf", "--dynamic", library, LC_ALL="C"))


@pytest.mark.parametrize("example", ["deconv", "operator"])
def test_example_by_pkg_config(example, library, tmp_path):
    flags = run("pkg-config", "--cflags", "--libs", "wellposed", PKG_CONFIG_PATH=library.parent / "pkgconfig").split()
    run("cc", "-std=c11", "-Wall", "-Wpedantic", "-Werror", EXAMPLES / f"{example}.c", *flags, "-lm", cwd=tmp_path)
    assert run(tmp_path / "a.out", LD_LIBRARY_PATH=library.parent).startswith("the ")


HOST = """
#include <dlfcn.h>
int main(int count, char **words) {
    return count != 2 || !dlopen(words[1], RTLD_NOW) ? 2 : !dlsym(dlopen("libexpat.so.1", RTLD_NOW), "newer");
}
"""


def test_a_host_keeps_its_own_libraries(library, tmp_path):
    """As conda's Python does, the host has a newer Expat in its RPATH, and asks for it only after it has loaded us."""
    (tmp_path / "host.c").write_text(HOST)
    names = re.findall(r"XML_\w+", run("nm", "--dynamic", "--undefined-only", library))
    (tmp_path / "expat.c").write_text("".join(f"void {name}(void) {{}}\n" for name in ["newer", *names]))
    run("cc", "-shared", "-fPIC", "expat.c", "-Wl,-soname,libexpat.so.1", "-olibexpat.so.1", cwd=tmp_path)
    run("cc", "host.c", f"-Wl,--disable-new-dtags,-rpath,{tmp_path}", cwd=tmp_path)
    run(tmp_path / "a.out", library)


def test_examples_by_cmake(prefix, tmp_path):
    run("cmake", "-S", EXAMPLES, "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", tmp_path)
    assert "holds the true rate" in run(tmp_path / "operator")


def test_man_page_has_every_option(prefix):
    page = prefix / "share" / "man" / "man1" / "wellposed.1"
    text = run("groff", "-man", "-ww", "-Tascii", "-P-cbou", page)
    assert "warning" not in text.partition("WELLPOSED(1)")[0] and "troff:" not in text
    overview = run(prefix / "bin" / "wellposed", "--help")
    for command in re.findall(r"^  (\w+)", overview.partition("Examples")[0], re.MULTILINE):
        options = re.findall(r"^  (--[\w-]+)", run(prefix / "bin" / "wellposed", command, "--help"), re.MULTILINE)
        assert options and set(options) <= set(text.split())


def test_reference_page_is_current():
    assert (ROOT / "docs" / "cli.md").read_text() == run(BUILD / "wp_manual", "markdown"), "run make docs"
