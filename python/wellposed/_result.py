"""What a command returns."""

import json
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from ._arrays import Array

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Result:
    """The arrays of a run, and its summary.

    Every array is `result[name]`, and also `result.name` where the name allows it.

    Attributes
    ----------
    estimate : the posterior mean, or the method's point estimate
    std, lower, upper : the standard deviation and the 95% interval, from methods that have them
    arrays : all of the arrays, by name
    summary : what summary.json holds
    """

    estimate: Array
    std: Array
    lower: Array
    upper: Array

    def __init__(self, arrays: dict[str, Array], summary: dict[str, Any] | bytes, data: Array | None = None) -> None:
        self.arrays = arrays
        self._summary = summary
        self._data = data

    @cached_property
    def summary(self) -> dict[str, Any]:
        # Parsed only when it is asked for, since that of many planes can take longer than filtering them did.
        return json.loads(self._summary) if isinstance(self._summary, bytes) else self._summary

    @property
    def converged(self) -> bool:
        return bool(self.summary.get("converged", True))

    @property
    def notes(self) -> list[str]:
        """What the run noticed or decided about its input."""
        return list(self.summary["notes"])

    def __getitem__(self, name: str) -> Array:
        return self.arrays[name]

    def __contains__(self, name: str) -> bool:
        return name in self.arrays

    def __getattr__(self, name: str) -> Array:
        arrays: dict[str, Array] = vars(self).get("arrays", {})  # there are none yet while unpickling
        if name not in arrays:
            raise AttributeError(f"this result has no {name}; it has {', '.join(arrays) or 'no arrays'}")
        return arrays[name]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *filter(str.isidentifier, self.arrays)]

    def __repr__(self) -> str:
        arrays = ", ".join(f"{name} {values.shape}" for name, values in self.arrays.items() if "/" not in name)
        return f"<Result of {self.summary['command']}{'' if self.converged else ', NOT CONVERGED'}: {arrays}>"

    def plot(self, index: int | Sequence[int] | None = None) -> "Figure":
        """Draws the data, the estimate and its error with Matplotlib.

        A signal is a curve in its 95% band. Of a stack, `index` picks the plane; the default is the middle one.
        Of a complex result it picks the part, and the default is 0, the real one.
        """
        from ._plot import plot

        return plot(self.arrays, self._data, self.summary, index)

    def to_arviz(self) -> Any:
        """The chains as ArviZ data: the learned values, a sample of pixels, and the regions' totals."""
        traces = {name.removeprefix("trace/"): self[name] for name in self.arrays if name.startswith("trace/")}
        if not traces:
            raise ValueError("this result has no chains; run with method='sample' and sampler='rjpo'")
        import arviz

        if arviz.__version__.startswith("0."):
            return arviz.from_dict(posterior=traces)
        return arviz.from_dict({"posterior": traces})
