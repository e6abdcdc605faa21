"""Reconstruction with error bars and nothing to tune.

    result = wellposed.deconv(image, psf)
    result.estimate, result.std, result.summary

Each command of the `wellposed` program is a function here, and each of its options is a keyword.
"""

import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias, TypeVar, cast

from numpy.typing import ArrayLike

from ._call import ConvergenceWarning, make_function
from ._commands import COMMANDS
from ._library import lib, text
from ._mixture import Draws, Mixture
from ._model import Model
from ._result import Result

__version__ = text(lib.wp_version())
__all__ = [
    "ConvergenceWarning",
    "Draws",
    "Mixture",
    "Model",
    "Result",
    "ct",
    "deconv",
    "linear",
    "psf",
    "scatter",
    "sim",
]

Source: TypeAlias = ArrayLike | str | os.PathLike[str] | Sequence[str | os.PathLike[str]]
_Outline = TypeVar("_Outline", bound=Callable[..., Result])


class _Matrix(Protocol):
    @property
    def shape(self) -> Any: ...


def _command(outline: _Outline) -> _Outline:
    """Replaces an outline, which gives the positional parameters, by the library's command of that name."""
    return cast(_Outline, make_function(COMMANDS[outline.__name__], outline))


@_command
def deconv(data: Source, psf: Source | None = None, **options: object) -> Result:
    """Arrays are in the order (z, y, x). NaN, or a masked value, is a datum that was not measured."""
    raise NotImplementedError


@_command
def sim(data: Source, patterns: Source | None = None, psf: Source | None = None, **options: object) -> Result:
    """The data are in the order (frame, y, x)."""
    raise NotImplementedError


@_command
def ct(data: Source, angles: Source | None = None, **options: object) -> Result:
    """The data are (angle, detector) or (angle, row, detector). `angles` are degrees, or a range such as "0:180"."""
    raise NotImplementedError


@_command
def scatter(data: Source, layout: str | os.PathLike[str] | dict[str, Any], **options: object) -> Result:
    """The data are a table, or complex fields (frequency, source, receiver) at `frequencies`. Results are complex.

    The layout may be a dict with the keys of a geometry file.
    """
    raise NotImplementedError


@_command
def linear(data: Source, matrix: Source | _Matrix | Model, **options: object) -> Result:
    """The matrix may also be a SciPy sparse matrix, a LinearOperator of SciPy or PyLops, or a nonlinear Model."""
    raise NotImplementedError


@_command
def psf(data: Source | None = None, **options: object) -> Result:
    """The data only lend their metadata, and may be left out."""
    raise NotImplementedError


if TYPE_CHECKING:

    def __getattr__(name: str) -> Callable[..., Result]: ...

else:
    for _name in COMMANDS.keys() - __all__:
        globals()[_name] = make_function(COMMANDS[_name])
    __all__ = sorted({*__all__, *COMMANDS})
