"""A progress bar on a terminal, and a line for each phase anywhere else."""

import sys
from contextlib import suppress
from typing import Any


class ProgressBar:
    """It writes to standard error, and survives a terminal that has been closed."""

    def __init__(self) -> None:
        self._bar: Any = None
        self._phase = ""
        if sys.stderr.isatty():
            from rich.console import Console
            from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

            columns = (
                TextColumn("{task.description:<12}", markup=False),
                BarColumn(),
                TaskProgressColumn(),
                TextColumn("{task.fields[note]}", markup=False),
            )
            self._bar = Progress(
                *columns,
                console=Console(stderr=True),
                transient=True,
                auto_refresh=False,
                redirect_stdout=False,
                redirect_stderr=False,
            )
            self._task = self._bar.add_task("starting", total=1.0, note="")
            self._bar.start()
            self._bar.console.show_cursor()  # a killed process could not bring it back

    def show(self, phase: str, share: float, note: str = "") -> None:
        with suppress(OSError):
            if self._bar:
                self._bar.update(self._task, description=phase, completed=share, note=note, refresh=True)
            elif phase != self._phase:
                print(f"{note:>9} {phase}".lstrip("" if note else " "), file=sys.stderr, flush=True)
        self._phase = phase

    def close(self) -> None:
        if self._bar:
            with suppress(OSError):
                self._bar.stop()
