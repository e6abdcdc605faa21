"""From a Python call to a job, and from the job to a result."""

import inspect
import os
import warnings
from collections.abc import Callable
from contextlib import ExitStack, closing
from typing import Any

import numpy as np

from . import _scatter
from ._arrays import Array, as_float32
from ._commands import Command, Option
from ._job import Job
from ._library import Kind, Status
from ._model import Model
from ._progress import Display
from ._result import Result


class ConvergenceWarning(RuntimeWarning):
    """There is a result, but it should not be trusted yet."""


def is_path(value: object) -> bool:
    return isinstance(value, str | bytes | os.PathLike)


def as_text(option: Option, value: Any) -> str:
    """(3, 4) becomes "3,4", and (0, None) becomes "0,"."""
    if is_path(value):
        return os.fsdecode(value)
    if isinstance(value, list | tuple) or np.ndim(value) == 1:
        return ",".join("" if item is None else as_text(option, item) for item in value)
    if np.ndim(value) == 0 and np.asarray(value).dtype.kind in "iuf":
        return str(np.asarray(value).item())
    raise TypeError(f"{option.keyword} can't be {type(value).__name__}; give {option.type}")


def temporary_path(name: str, cleanup: ExitStack) -> str:
    import tempfile

    return os.path.join(cleanup.enter_context(tempfile.TemporaryDirectory()), name)


def write_array(option: Option, value: Any, cleanup: ExitStack) -> str:
    """An option that repeats takes several files but only one array, and a stack of PSFs is not one per channel."""
    path = temporary_path(f"{option.name}.npy", cleanup)
    np.save(path, as_float32(option.keyword, value))
    return path


def write_sparse(matrix: Any, cleanup: ExitStack) -> str:
    """The library takes a sparse matrix from a file, and then multiplies by it without Python."""
    import scipy.io
    import scipy.sparse

    entries = scipy.sparse.coo_matrix(matrix)
    entries.data = as_float32("matrix", entries.data).astype(float)
    path = temporary_path("matrix.mtx", cleanup)
    scipy.io.mmwrite(path, entries, symmetry="general")
    return path


def set_array_option(job: Job, option: Option, value: Any, cleanup: ExitStack) -> Array | None:
    """Returns the array that the job was given, if it was given one."""
    items = value if isinstance(value, list | tuple) else [value]
    if items is value and option.repeats and option.name != "data":
        items = [write_array(option, item, cleanup) if isinstance(item, np.ndarray) else item for item in items]
    if items and all(map(is_path, items)):
        if len(items) > 1 and not option.repeats:
            raise ValueError(f"{option.keyword} takes one file, not {len(items)}")
        for path in items:
            job.set_text(option.name, os.fsdecode(path))
    elif option.name == "matrix" and isinstance(value, Model):
        job.set_model(value)
    elif option.name == "matrix" and hasattr(value, "matvec"):
        job.set_operator(value)
    elif option.name == "matrix" and hasattr(value, "tocoo"):
        job.set_text(option.name, write_sparse(value, cleanup))
    else:
        values = as_float32(option.keyword, value)
        job.set_array(option.name, values)
        return values
    return None


def set_plain_option(job: Job, option: Option, value: Any) -> None:
    if option.kind != Kind.FLAG:
        for item in value if option.repeats and isinstance(value, list | tuple) else [value]:
            job.set_text(option.name, as_text(option, item))
    elif not isinstance(value, int | np.bool_):
        raise TypeError(f"{option.keyword} can't be {value!r}; give True or False")
    elif value:
        job.set_text(option.name, None)


def run(command: Command, arguments: dict[str, Any]) -> Result:
    given = {name: value for name, value in arguments.items() if value is not None}
    mixtures = given.pop("mixtures", ())
    if mixtures:
        given.setdefault("threads", 1)  # more would only queue for the interpreter
    if isinstance(model := given.get("matrix"), Model):
        given.setdefault("shape", np.shape(model.start))
    if "layout" in given:
        given = _scatter.arguments(command.name, given)
    inputs = {}
    with ExitStack() as cleanup, closing(Job(command)) as job:
        for mixture in mixtures:
            job.add_mixture(mixture)
        for name, value in given.items():
            option = command.options[name]
            if option.kind == Kind.ARRAY:
                inputs[name] = set_array_option(job, option, value, cleanup)
            else:
                set_plain_option(job, option, value)
        job.run(None if given.get("quiet") else Display())
        arrays = _scatter.results(job.arrays()) if "layout" in given else job.arrays()
        result = Result(arrays, job.summary(), inputs.get("data"))
        if job.status == Status.NOT_CONVERGED:
            warnings.warn(job.message(), ConvergenceWarning, stacklevel=3)
    return result


def make_function(command: Command, outline: Callable[..., Result] | None = None) -> Callable[..., Result]:
    """A function with the command's options as keywords. `outline` gives its positional parameters and remarks."""
    kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
    if outline:
        parameters = inspect.signature(outline).parameters.values()
        leading = [p.replace(annotation=p.empty) for p in parameters if p.kind == kind]
    else:
        leading = [inspect.Parameter("data", kind)] if "data" in command.options else []
    signature = command.signature(leading)
    # Binding to the whole signature walks through every option, which takes as long as a small job.
    head = inspect.Signature(leading)
    others = signature.parameters.keys() - head.parameters.keys()

    def function(*positional: object, **keywords: object) -> Result:
        options = {name: keywords.pop(name) for name in list(keywords) if name in others}
        try:
            arguments = head.bind(*positional, **keywords).arguments
        except TypeError as error:
            raise TypeError(f"{command.name}(): {error}; see help(wellposed.{command.name})") from None
        return run(command, arguments | options)

    function.__name__ = function.__qualname__ = command.name
    function.__module__ = "wellposed"
    function.__doc__ = command.docstring(signature, inspect.getdoc(outline) if outline else None)
    function.__dict__["__signature__"] = signature
    return function
