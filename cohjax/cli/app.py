"""The subcommands, and what they all do on the way in and out."""

import inspect
import re
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from functools import partial
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from cohjax import __version__
from cohjax.cli.commands import (
    check,
    evaluate,
    explain,
    grid,
    order,
    parse,
    rank,
    score,
    topics,
    train,
)
from cohjax.cli.job import Job
from cohjax.cli.runtime import Cluster
from cohjax.cli.terminal import say, with_flags
from cohjax.errors import CohjaxError

_PLACEHOLDERS = {"path": "FILE", "int": "N", "float": "X", "str": "TEXT", "bool": "", "list": ""}


def _placeholder(describe: Callable[..., str | None], ctx: Any) -> str | None:
    shown = describe(ctx=ctx)
    match = re.fullmatch(rf"<({'|'.join(_PLACEHOLDERS)})\b.*>", shown or "")
    return _PLACEHOLDERS[match[1]] if match else shown


class _PlainHelp:
    """Help that names what an option takes, where a recent Typer would show its Python type."""

    def format_help(self: Any, ctx: Any, formatter: Any) -> None:
        for param in self.get_params(ctx):
            if describe := getattr(param, "display_type_rich", None):
                param.display_type_rich = partial(_placeholder, describe)
        super().format_help(ctx, formatter)  # type: ignore[misc]


class _Command(_PlainHelp, TyperCommand):
    pass


class _Group(_PlainHelp, TyperGroup):
    pass


app = typer.Typer(
    cls=_Group,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode="markdown",
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"cohjax {__version__}")
        raise typer.Exit


@app.callback()
def _cohjax(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Check how a text hangs together: find its breaks, score it, order its sentences.

    The bundled model `general` reads any English prose, with no training:

    ```
    cohjax check docs/
    cohjax explain draft.md --html draft.html
    cohjax score answers.csv --csv
    ```

    To order sentences, a model does best on texts like those it learned from. A hundred are enough:

    ```
    cohjax train reports/ -o reports.cohjax
    cohjax order shuffled.txt -m reports.cohjax
    ```

    An input is a file, a folder, or `-`. A text file is one document; JSON Lines and CSV hold one
    a row. Options and tables count sentences from 1, and JSON from 0.
    """


def _register(command: Callable[..., None], panel: str, *, distributes: bool = False) -> None:
    """Add a command that takes a `Job` and then its options, alone or in groups."""
    _, *parameters = inspect.signature(command).parameters.values()
    groups = {p.name: p.annotation for p in parameters if is_dataclass(p.annotation)}
    flat = [parameter for parameter in parameters if parameter.name not in groups]
    for group in [*groups.values(), *[Cluster] * distributes]:
        flat += inspect.signature(group).parameters.values()  # type: ignore[arg-type]

    def run(**values: Any) -> None:
        def take(group: Any) -> Any:
            return group(**{field.name: values.pop(field.name) for field in fields(group)})

        try:
            cluster = take(Cluster) if distributes else Cluster()
            grouped = {name: take(group) for name, group in groups.items()}
            with cluster.joined() as processes:
                job = Job(processes)
                command(job, **values, **grouped)
        except BrokenPipeError:
            raise typer.Exit(141) from None
        except (CohjaxError, OSError) as error:
            say(f"Error: {with_flags(error)}")
            raise typer.Exit(1) from None
        except KeyboardInterrupt:
            say("Interrupted.")
            raise typer.Exit(130) from None
        if job.failures:
            raise typer.Exit(1)

    keywords = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in flat]
    run.__signature__ = inspect.Signature(keywords)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    help = inspect.getdoc(command)
    app.command(command.__name__, cls=_Command, help=help, rich_help_panel=panel)(run)


_register(check.check, "Use a model")
_register(score.score, "Use a model", distributes=True)
_register(order.order, "Use a model", distributes=True)
_register(explain.explain, "Use a model")
_register(explain.insert, "Use a model")
_register(rank.rank, "Use a model")
_register(train.train, "Make a model", distributes=True)
_register(evaluate.evaluate, "Make a model", distributes=True)
_register(topics.topics, "Make a model")
_register(grid.grid, "Without a model")
_register(parse.parse, "Without a model")
