"""One run of one command."""

import contextvars
import math
import os
import queue
import threading
import weakref
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from . import _library as c
from ._arrays import Array, as_float32, require_real, view
from ._commands import Command, entries
from ._library import Status, lib, text
from ._mixture import Draws, Mixture
from ._model import Model
from ._progress import Display, Report

WAKE_SECONDS = 0.1


def encode(name: str, value: str) -> bytes:
    if "\0" in value:
        raise ValueError(f"{name} holds a null character; leave it out")
    return os.fsencode(value)


class Job:
    """Owns a wp_job, and keeps alive all that it borrows. The results' arrays in turn keep it alive."""

    def __init__(self, command: Command) -> None:
        self.command = command
        self.handle = lib.wp_job_new(command.name.encode())
        weakref.finalize(self, lib.wp_job_free, self.handle).atexit = False  # arrays may be read until the very end
        self.borrowed: list[object] = []
        self.stopping = False
        self.callback_error: BaseException | None = None
        self.status = Status.FAILED
        self.finished = threading.Event()
        self.thread: threading.Thread | None = None

    def close(self) -> None:
        """Stops the run if it is going on, and then lets go of the inputs."""
        self.stopping = True
        if self.thread and self.thread.ident is not None:
            self.finished.wait()
        self.borrowed.clear()

    def set_text(self, name: str, value: str | None) -> None:
        lib.wp_job_set(self.handle, name.encode(), None if value is None else encode(name, value))

    def set_array(self, name: str, values: Array) -> None:
        self.borrowed.append(values)
        lib.wp_job_set_array(self.handle, name.encode(), values.ctypes.data, c.Shape(values.ndim, values.shape))

    def set_operator(self, operator: Any) -> None:
        require_real("matrix", np.dtype(getattr(operator, "dtype", None)))
        rows, columns = map(int, operator.shape)
        forward = self.product(c.Product, operator, "matvec", columns, rows)
        adjoint = self.product(c.Product, operator, "rmatvec", rows, columns)
        lib.wp_job_set_operator(self.handle, c.UserOperator(rows, columns, forward, adjoint))

    def set_model(self, model: Model) -> None:
        start = as_float32("start", model.start)
        self.borrowed.append(start)
        rows, columns = np.size(model.value(start.flatten())), start.size
        value = self.product(c.Product, model, "value", columns, rows)
        jacobian = self.product(c.Tangent, model, "jacobian", columns, columns, rows)
        adjoint = self.product(c.Tangent, model, "adjoint", columns, rows, columns)
        lib.wp_job_set_model(self.handle, c.UserModel(rows, columns, value, jacobian, adjoint, start.ctypes.data))

    def product(self, c_type: Any, operator: Any, method: str, *sizes: int) -> Any:
        """`sizes` are those of the method's arguments, and then of what it returns."""
        multiply = getattr(operator, method)

        def call(_: object, *addresses: int) -> int:
            *sources, target = map(view, addresses, sizes)
            # The operator gets copies, which it may keep or change.
            values = np.asarray(multiply(*(source.copy() for source in sources)))
            require_real(f"what {method} returns", values.dtype)
            if values.size != target.size:
                raise ValueError(f"{method} returned {values.size} values; the operator's shape calls for {sizes[-1]}")
            target[:] = values.ravel()
            return 0

        return self.callback(c_type, call, on_error=1)

    def add_mixture(self, mixture: Mixture) -> None:
        def potential(_: object, t: float) -> float:
            return float(mixture.potential(t))

        def draw(_: object, t: float, address: int, weight: Any, location: Any) -> None:
            with Draws(address) as draws:
                weight[0], location[0] = mixture.draw(t, draws)

        callbacks = self.callback(c.Potential, potential, math.nan), self.callback(c.LatentDraw, draw, None)
        lib.wp_job_add_mixture(self.handle, c.UserMixture(encode("the mixture's name", mixture.name), *callbacks))

    def callback(self, c_type: Any, function: Callable[..., object], on_error: object) -> Any:
        """An exception can't cross the library, so it stops the job and is raised again afterwards."""

        def guarded(*arguments: object) -> object:
            try:
                return on_error if self.stopping else function(*arguments)
            except BaseException as error:
                self.callback_error, self.stopping = error, True
                return on_error

        self.borrowed.append(c_type(guarded))
        return self.borrowed[-1]

    def run(self, display: Display | None) -> None:
        """Runs the job on a thread of its own.

        Python raises KeyboardInterrupt wherever the main thread happens to be. On entry to a callback, ctypes would
        swallow it; here the main thread only waits and draws.
        """
        reports: queue.SimpleQueue[Report | None] = queue.SimpleQueue()

        def pass_on(_: object, pointer: Any) -> int:
            p = pointer.contents
            if display:
                reports.put(Report(text(p.stage), p.done, p.seconds_left, self.command.reword(text(p.notice))))
            return 0

        def work() -> None:
            if not self.stopping:
                self.status = lib.wp_job_run(self.handle)
            self.finished.set()
            reports.put(None)

        lib.wp_job_set_progress(self.handle, self.callback(c.ProgressCallback, pass_on, on_error=1), None)
        self.thread = threading.Thread(target=contextvars.copy_context().run, args=[work], name="wellposed")
        self.thread.start()
        try:
            while (report := next_report(reports)) and display:
                display.show(report)
        finally:
            if display:
                display.clear()
        if self.callback_error:
            raise self.callback_error
        if self.status not in (Status.OK, Status.NOT_CONVERGED):
            raise self.failure()

    def message(self) -> str:
        return self.command.reword(text(lib.wp_job_message(self.handle)))

    def failure(self) -> Exception:
        message = self.message()
        if "No such file or directory" in message:
            return FileNotFoundError(message)
        if self.status == Status.BAD_INPUT:
            return ValueError(message)
        return MemoryError(message) if "out of memory" in message else RuntimeError(message)

    def summary(self) -> bytes:
        return bytes(lib.wp_job_summary(self.handle))

    def arrays(self) -> dict[str, Array]:
        return {text(name): self.array(name) for name in entries(partial(lib.wp_job_array_name, self.handle))}

    def array(self, name: bytes) -> Array:
        shape = c.Shape()
        address = lib.wp_job_array(self.handle, name, shape)
        if not address:
            raise RuntimeError(f"the results are written, but {text(name)} could not be read back from the folder")
        lengths = shape.n[: shape.rank]
        return view(address, math.prod(lengths), self).reshape(lengths)


def next_report(reports: "queue.SimpleQueue[Report | None]") -> Report | None:
    """Wakes now and then, since an interrupt that another thread took does not end a wait."""
    while True:
        try:
            return reports.get(timeout=WAKE_SECONDS)
        except queue.Empty:
            continue
