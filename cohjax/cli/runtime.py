"""How the command sets up JAX. The library leaves that to its caller."""

import os
import re
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer
from platformdirs import user_cache_path

from cohjax.cli.options import Reading
from cohjax.errors import CohjaxError, InputError
from cohjax.numerics.cores import ALONE, Processes, usable_cores
from cohjax.text.formats import format_by_name
from cohjax.text.limits import SCORING

_HAVE_SYNTAX = {"parsed", "conllu", "penn", "grid", "docbin"}
_PANEL = "Several processes"
_UNREADABLE_ENTRY = re.compile(r"Error reading persistent compilation cache entry for '(.+?)'")


def configure_jax() -> None:
    """Keep compiled code between runs and use every core, unless the environment says otherwise.

    Call it before JAX is imported.
    """
    if "JAX_COMPILATION_CACHE_DIR" not in os.environ:
        folder = user_cache_path("cohjax") / "compiled"
        with suppress(OSError):  # Without a cache, the command is only slower.
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            if os.access(folder, os.W_OK):
                os.environ["JAX_COMPILATION_CACHE_DIR"] = str(folder)
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
    _replace_unreadable_entries()
    if "xla_force_host_platform_device_count" not in os.environ.get("XLA_FLAGS", ""):
        os.environ.setdefault("JAX_NUM_CPU_DEVICES", str(usable_cores()))


def preload_parser(
    model: str | None, inputs: Sequence[str], pipeline: str | None, reading: Reading | None = None
) -> None:
    """Load spaCy on another core while JAX and the model load here, if a parse seems needed.

    Only the model can say for sure, so this goes by names. A wrong guess changes no result. With
    `reading`, it also starts to parse those inputs that are plain files, which can be read twice.
    """
    from cohjax.text.reading import stream
    from cohjax.text.syntax.parsing import DEFAULT_PIPELINE
    from cohjax.text.syntax.workers import preload

    format = reading.format if reading else None
    raw = [input for input in inputs if (format or format_by_name(input)) not in _HAVE_SYNTAX]
    # With JAX already loaded there is nothing to overlap.
    if raw and model not in (None, "general") and "jax" not in sys.modules:
        files = filter(_is_plain_file, raw if reading else ())
        options = (reading or Reading()).arguments(pipeline or DEFAULT_PIPELINE)
        # An error that is not due to a wrong guess is reported when the input is read again.
        with suppress(CohjaxError):
            preload(options["pipeline"], stream(*files, syntax=False, limit=SCORING, **options))


def _is_plain_file(input: str) -> bool:
    # `Path.is_file` raises an error on a very long name.
    return input != "-" and not input.startswith("/dev/") and os.path.isfile(input)  # noqa: PTH113


def _replace_unreadable_entries() -> None:
    """Remove a cache entry that JAX warns it cannot read, so that it writes a new one.

    JAX never overwrites an entry. Its warning names only the function, so all of that function's
    entries go.
    """
    show = warnings.showwarning

    def remove_or_show(message: Warning | str, *place: Any, **more: Any) -> None:
        if match := _UNREADABLE_ENTRY.match(str(message)):
            with suppress(KeyError, OSError):
                for entry in Path(os.environ["JAX_COMPILATION_CACHE_DIR"]).iterdir():
                    if re.fullmatch(rf"{re.escape(match[1])}-[0-9a-f]+-cache", entry.name):
                        entry.unlink(missing_ok=True)
                return
        show(message, *place, **more)

    warnings.filterwarnings("always", _UNREADABLE_ENTRY.pattern)
    warnings.showwarning = remove_or_show


@dataclass(frozen=True)
class Cluster:
    """The options that join several processes into one run."""

    coordinator: Annotated[
        str | None,
        typer.Option(
            metavar="HOST:PORT",
            envvar="COHJAX_COORDINATOR",
            help="Where process 0 listens, or 'auto' under Slurm, Open MPI or on TPUs. "
            "Run the same command on the same files in each process.",
            rich_help_panel=_PANEL,
        ),
    ] = None
    processes: Annotated[
        int | None,
        typer.Option(
            min=1, envvar="COHJAX_PROCESSES", help="How many there are.", rich_help_panel=_PANEL
        ),
    ] = None
    process_id: Annotated[
        int | None,
        typer.Option(
            min=0,
            envvar="COHJAX_PROCESS_ID",
            help="This one's number, from 0. Only process 0 writes results.",
            rich_help_panel=_PANEL,
        ),
    ] = None

    @contextmanager
    def joined(self) -> Iterator[Processes]:
        """Join the other processes, if there are any."""
        given = [value is not None for value in (self.coordinator, self.processes, self.process_id)]
        if not any(given):
            yield ALONE
            return
        is_auto = self.coordinator == "auto"
        if not is_auto and not all(given):
            raise InputError("Give --coordinator, --processes and --process-id together.")
        if not is_auto and not str(self.coordinator).rpartition(":")[2].isdecimal():
            raise InputError(f"--coordinator takes HOST:PORT or auto, not {self.coordinator}.")
        if self.processes is not None and (self.process_id or 0) >= self.processes:
            raise InputError("--process-id counts from 0, so it must be below --processes.")
        import jax

        from cohjax.numerics.cluster import join
        from cohjax.numerics.devices import all_processes

        with _private_stdout():
            try:
                join(None if is_auto else self.coordinator, self.processes, self.process_id)
            except (ValueError, RuntimeError, OSError) as error:
                raise InputError(f"Cannot join the other processes: {error}") from error
            yield all_processes()
            jax.distributed.shutdown()


@contextmanager
def _private_stdout() -> Iterator[None]:
    """Gloo prints to descriptor 1. Point that at standard error, and keep the real one for us."""
    sys.stdout.flush()
    with os.fdopen(os.dup(1), "w", encoding="utf-8") as real, redirect_stdout(real):
        os.dup2(2, 1)
        yield
