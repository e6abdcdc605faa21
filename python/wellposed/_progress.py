"""The progress bar and the notes."""

import shutil
import sys
from typing import NamedTuple

BAR_WIDTH = 30


class Report(NamedTuple):
    stage: str
    done: float
    seconds_left: float
    notice: str


class Display:
    """Notes are always written. The bar is drawn only where it can be wiped: on a terminal or in a notebook."""

    def __init__(self) -> None:
        in_notebook = hasattr(sys.stdout, "pub_thread")  # ipykernel's stream
        self.stream = sys.stdout if in_notebook else sys.stderr  # a notebook paints stderr red
        self.draws_bar = in_notebook or (self.stream is not None and self.stream.isatty())
        self.drawn = 0

    def show(self, report: Report) -> None:
        if report.notice:
            self.clear()
            print(f"note: {report.notice}", file=self.stream, flush=True)
        elif self.draws_bar:
            bar = ("#" * round(report.done * BAR_WIDTH)).ljust(BAR_WIDTH, "-")
            minutes, seconds = divmod(round(report.seconds_left), 60)
            left = f"{minutes}:{seconds:02} left" if report.seconds_left >= 0 else ""
            line = f"[{bar}] {report.done:4.0%}  {report.stage}  {left}"[: shutil.get_terminal_size().columns - 1]
            self.drawn = max(self.drawn, len(line))
            print(f"\r{line:{self.drawn}}", end="", file=self.stream, flush=True)

    def clear(self) -> None:
        if self.drawn:
            print(f"\r{'':{self.drawn}}\r", end="", file=self.stream, flush=True)
        self.drawn = 0
