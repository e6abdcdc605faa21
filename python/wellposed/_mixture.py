"""A user's own law."""

from collections.abc import Callable
from typing import NamedTuple

from ._library import lib


class Draws:
    """Random numbers from the job's seeded stream, for the length of one call of `Mixture.draw`."""

    def __init__(self, address: int) -> None:
        self._address: int | None = address

    def uniform(self) -> float:
        """A uniform number between 0 and 1, neither included."""
        return float(lib.wp_draw_uniform(self._stream()))

    def normal(self) -> float:
        """A standard normal number."""
        return float(lib.wp_draw_normal(self._stream()))

    def _stream(self) -> int:
        if self._address is None:
            raise RuntimeError("these draws belong to a call that has returned; use those that draw is given")
        return self._address

    def __enter__(self) -> "Draws":
        return self

    def __exit__(self, *_: object) -> None:
        self._address = None


class Mixture(NamedTuple):
    """A density exp(-potential(t)) that is a mixture of Gaussians exp(-weight (t - location)^2 / 2).

    `draw(t, draws)` returns (weight, location), drawn from their law given t. Pass it as `mixtures=[...]`, and
    refer to it by `name` in `prior` or `noise`.
    """

    name: str
    potential: Callable[[float], float]
    draw: Callable[[float, Draws], tuple[float, float]]
