"""include/wellposed.h, as ctypes declarations."""

import ctypes
import os
import sys
from ctypes import CFUNCTYPE, POINTER, Structure, c_char_p, c_double, c_int, c_size_t, c_void_p
from enum import IntEnum
from pathlib import Path
from typing import Any

MAX_RANK = 6


class Status(IntEnum):
    OK = 0
    FAILED = 1
    BAD_INPUT = 2
    NOT_CONVERGED = 3
    INTERRUPTED = 130


class Kind(IntEnum):
    FLAG = 0
    INTEGER = 1
    NUMBER = 2
    TEXT = 3
    CHOICE = 4
    ARRAY = 5


class Shape(Structure):
    _fields_ = (("rank", c_int), ("n", c_size_t * MAX_RANK))


class Progress(Structure):
    _fields_ = (("stage", c_char_p), ("done", c_double), ("seconds_left", c_double), ("notice", c_char_p))


Product = CFUNCTYPE(c_int, c_void_p, c_void_p, c_void_p)
Tangent = CFUNCTYPE(c_int, c_void_p, c_void_p, c_void_p, c_void_p)
Potential = CFUNCTYPE(c_double, c_void_p, c_double)
LatentDraw = CFUNCTYPE(None, c_void_p, c_double, c_void_p, POINTER(c_double), POINTER(c_double))
ProgressCallback = CFUNCTYPE(c_int, c_void_p, POINTER(Progress))


class UserOperator(Structure):
    _fields_ = (
        ("rows", c_size_t),
        ("columns", c_size_t),
        ("forward", Product),
        ("adjoint", Product),
        ("user", c_void_p),
        ("thread_safe", c_int),
    )


class UserModel(Structure):
    _fields_ = (
        ("rows", c_size_t),
        ("columns", c_size_t),
        ("value", Product),
        ("jacobian", Tangent),
        ("adjoint", Tangent),
        ("start", c_void_p),
        ("user", c_void_p),
        ("thread_safe", c_int),
    )


class UserMixture(Structure):
    _fields_ = (("name", c_char_p), ("potential", Potential), ("draw", LatentDraw), ("user", c_void_p))


class OptionEntry(Structure):
    _fields_ = (
        ("name", c_char_p),
        ("kind", c_int),
        ("value", c_char_p),
        ("fallback", c_char_p),
        ("help", c_char_p),
        ("low", c_double),
        ("high", c_double),
        ("repeats", c_int),
    )


class CommandEntry(Structure):
    _fields_ = (("name", c_char_p), ("summary", c_char_p), ("examples", c_char_p))


# The result's type, then the arguments'.
PROTOTYPES: dict[str, tuple[Any, ...]] = {
    "wp_version": (c_char_p,),
    "wp_job_new": (c_void_p, c_char_p),
    "wp_job_free": (None, c_void_p),
    "wp_job_set": (c_int, c_void_p, c_char_p, c_char_p),
    "wp_job_set_array": (c_int, c_void_p, c_char_p, c_void_p, POINTER(Shape)),
    "wp_job_set_operator": (c_int, c_void_p, POINTER(UserOperator)),
    "wp_job_set_model": (c_int, c_void_p, POINTER(UserModel)),
    "wp_draw_uniform": (c_double, c_void_p),
    "wp_draw_normal": (c_double, c_void_p),
    "wp_job_add_mixture": (c_int, c_void_p, POINTER(UserMixture)),
    "wp_job_set_progress": (None, c_void_p, ProgressCallback, c_void_p),
    "wp_job_run": (c_int, c_void_p),
    "wp_job_message": (c_char_p, c_void_p),
    "wp_job_summary": (c_char_p, c_void_p),
    "wp_job_array_name": (c_char_p, c_void_p, c_size_t),
    "wp_job_array": (c_void_p, c_void_p, c_char_p, POINTER(Shape)),
    "wp_command_at": (POINTER(CommandEntry), c_size_t),
    "wp_option_at": (POINTER(OptionEntry), c_char_p, c_size_t),
}


def find_library() -> Path:
    """An installed package holds its library. In a checkout, it is in the build folder."""
    build = Path(__file__).parents[2] / os.environ.get("WP_BUILD", "build")
    for folder in (*sys.modules["wellposed"].__path__, str(build)):
        if (path := Path(folder, "libwellposed.so")).exists():
            return path
    raise ImportError(f"there is no libwellposed.so in the package or in {build}; run make, or pip install .")


def load() -> ctypes.CDLL:
    try:
        library = ctypes.CDLL(str(find_library()))
    except OSError as error:
        raise ImportError(f"{error}; install that library, or build wellposed on this machine") from error
    for name, (result, *arguments) in PROTOTYPES.items():
        function = getattr(library, name)
        function.restype, function.argtypes = result, arguments
    return library


def text(value: bytes | None) -> str:
    return value.decode(errors="replace") if value else ""


lib = load()
