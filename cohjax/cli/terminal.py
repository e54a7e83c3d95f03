"""Messages and progress, on standard error."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from cohjax.render.strings import inert

if TYPE_CHECKING:
    from cohjax.models.estimator import Progress

_ARGUMENT = re.compile(r'`(\w+)=(True|False|"[^"]*"|)`')


def with_flags(message: object) -> str:
    """A library's message, with the command's flags in the place of the arguments that it names.

    Examples:
        >>> with_flags('Give `text_column=`, `header=False` or `split="lines"`')
        'Give --text-column, --no-header or --split lines'
    """

    def flag(match: re.Match[str]) -> str:
        name, value = match[1].replace("_", "-"), match[2]
        if value.startswith('"'):
            return f"--{name} {value[1:-1]}"
        return f"--no-{name}" if value == "False" else f"--{name}"

    return _ARGUMENT.sub(flag, str(message))


def counted(count: int, noun: str) -> str:
    """Such as "1 document" or "1,128 sentences"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def say(message: str) -> None:
    """Tell the user something that is no part of the results."""
    print(inert(message), file=sys.stderr, flush=True)


@contextmanager
def show_progress() -> Iterator["Progress"]:
    """A bar for each stage on a terminal, and otherwise a line for each tenth of it."""
    if not sys.stderr.isatty():
        yield _log_progress
        return
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(20),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.fields[figures]}", markup=False),
    )
    console = Console(stderr=True)
    with progress.Progress(
        *columns, console=console, refresh_per_second=2, redirect_stdout=False
    ) as bars:
        tasks: dict[str, progress.TaskID] = {}

        def update(stage: str, done: int, total: int, figures: dict[str, float]) -> None:
            if stage not in tasks:
                tasks[stage] = bars.add_task(stage, total=total, figures="")
            elif done < total and bars.tasks[tasks[stage]].finished:
                bars.reset(tasks[stage])  # The stage has come round again, for another part.
            bars.update(tasks[stage], completed=done, total=total, figures=_spelled(figures))

        yield update


def _log_progress(stage: str, done: int, total: int, figures: dict[str, float]) -> None:
    if done == total or done % max(total // 10, 2) == 0:
        say(f"{stage}: {done:,}/{total:,}  {_spelled(figures)}".rstrip())


def _spelled(figures: dict[str, float]) -> str:
    return ", ".join(
        f"{name.replace('_', ' ')} {value:{',.0f' if abs(value) >= 100 else '.3g'}}"
        for name, value in figures.items()
    )
