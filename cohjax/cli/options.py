"""The arguments and options that several commands share.

A dataclass whose fields are options is a *group*. A command takes a group as one parameter.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from cohjax.bundled import BUNDLED, DEFAULT_MODEL
from cohjax.errors import InputError
from cohjax.text.formats import FORMATS

if TYPE_CHECKING:
    from cohjax.text.grid import GridOptions

Inputs = Annotated[
    list[str],
    typer.Argument(metavar="INPUT", help="Files, folders, or - for standard input."),
]
Corpus = Annotated[
    list[str],
    typer.Argument(metavar="CORPUS", help="Files or folders of texts in their true order."),
]
Input = Annotated[str, typer.Argument(metavar="INPUT", help="A file, or - for standard input.")]
ModelName = Annotated[
    str | None,
    typer.Option(
        "--model",
        "-m",
        metavar="MODEL",
        help=f"A model file, or a bundled model: {' or '.join(BUNDLED)}. "
        f"By default it is {DEFAULT_MODEL}.",
        autocompletion=lambda incomplete: [
            *BUNDLED,
            *map(str, Path(incomplete + "_").parent.glob("*.cohjax")),
        ],
    ),
]
Pick = Annotated[
    str | None, typer.Option("--id", help="The document to take, if the input has several.")
]
Seed = Annotated[int, typer.Option(metavar="N", help="Fixes every random choice.")]
Diff = Annotated[bool, typer.Option("--diff", help="Print the change as a unified diff.")]
Decode = Annotated[
    Literal["best", "consensus", "exact"] | None,
    typer.Option(
        metavar="DECODER",
        help="'best' seeks the highest score, and 'exact' proves it for short texts. 'consensus' "
        "gets the most pairs right. By default the model chooses.",
    ),
]
Effort = Annotated[float, typer.Option(metavar="X", help="Multiplies the search budget.")]


def _reading(help: str, *names: str, **more: Any) -> Any:
    return typer.Option(*names, help=help, rich_help_panel="Reading", **more)


@dataclass(frozen=True)
class Reading:
    """The options of `cohjax.stream`."""

    format: Annotated[
        str | None,
        _reading(
            f"One of {', '.join(FORMATS)}. By default the extension gives it.",
            "--format",
            metavar="FORMAT",
            autocompletion=lambda: list(FORMATS),
        ),
    ] = None
    split: Annotated[
        Literal["prose", "lines"], _reading("'lines' makes each line one sentence.")
    ] = "prose"
    text_column: Annotated[
        str | None,
        _reading("The column that holds a whole text, by name or number.", metavar="COLUMN"),
    ] = None
    sentence_columns: Annotated[
        list[str] | None,
        _reading("The columns that hold a sentence each.", metavar="A,B,..."),
    ] = None
    id_column: Annotated[
        str | None, _reading("The column that names a document.", metavar="COLUMN")
    ] = None
    carry: Annotated[
        list[str] | None, _reading("Columns to copy to the results.", metavar="A,B,...")
    ] = None
    header: Annotated[
        bool | None, _reading("Whether a table has a header.", "--header/--no-header")
    ] = None
    encoding: Annotated[str, _reading("The files' encoding.", metavar="NAME")] = "utf-8"
    pipeline: Annotated[
        str | None,
        _reading(
            "An English spaCy pipeline, by name or folder. By default it is the model's, or "
            "en_core_web_sm.",
            metavar="NAME",
        ),
    ] = None
    reparse: Annotated[
        bool, _reading("Parse even sentences that come with their own syntax.", "--reparse")
    ] = False
    coreference: Annotated[
        bool, _reading("Join the mentions that CoNLL-U marks as one entity.", "--coreference")
    ] = False

    def arguments(self, pipeline: str) -> dict[str, Any]:
        """These options as `stream` takes them, with a pipeline to use if none was named."""
        return vars(self) | {
            "pipeline": self.pipeline or pipeline,
            "sentence_columns": comma_separated(self.sentence_columns),
            "carry": comma_separated(self.carry),
        }


def comma_separated(values: list[str] | None) -> list[str]:
    """The items of an option that may be repeated, or given as a list with commas, or both."""
    return [item.strip() for value in values or () for item in value.split(",") if item.strip()]


def _output(help: str, *names: str, **more: Any) -> Any:
    return typer.Option(*names, help=help, rich_help_panel="Output", **more)


@dataclass(frozen=True)
class Output:
    """Where results go, and in what form."""

    json: Annotated[bool, _output("Print JSON, a line a result.", "--json")] = False
    output: Annotated[
        Path | None,
        _output("Write to this file. Its extension can give the form.", "--output", "-o"),
    ] = None

    @property
    def form(self) -> str:
        """Either "text", "json" or "csv"."""
        return "json" if self.json or self._suffix in (".json", ".jsonl") else "text"

    @property
    def _suffix(self) -> str:
        return self.output.suffix.lower() if self.output else ""


@dataclass(frozen=True)
class TableOutput(Output):
    """The same, for results that also make a table."""

    csv: Annotated[bool, _output("Print CSV that is safe in a spreadsheet.", "--csv")] = False

    def __post_init__(self) -> None:
        if self.json and self.csv:
            raise InputError("Give --json or --csv, not both.")

    @property
    def form(self) -> str:
        return "csv" if self.csv or (self._suffix == ".csv" and not self.json) else super().form


@dataclass(frozen=True)
class PaperOutput(TableOutput):
    """The same, for a table that may go into a paper."""

    markdown: Annotated[bool, _output("Print a Markdown table.", "--markdown")] = False
    latex: Annotated[bool, _output("Print a LaTeX table.", "--latex")] = False

    def __post_init__(self) -> None:
        if len(self._asked) > 1:
            raise InputError(f"Give --{self._asked[0]} or --{self._asked[1]}, not both.")

    @property
    def form(self) -> str:
        by_suffix = {".md": "markdown", ".tex": "latex"}.get(self._suffix, super().form)
        return self._asked[0] if self._asked else by_suffix

    @property
    def _asked(self) -> list[str]:
        return [form for form in ("json", "csv", "markdown", "latex") if getattr(self, form)]


def _entities(name: str, help: str) -> Any:
    return typer.Option(f"--{name}/--no-{name}", help=help, rich_help_panel="Entities")


@dataclass(frozen=True)
class Entities:
    """The options of `GridOptions`."""

    merge_names: Annotated[
        bool | None, _entities("merge-names", "Put all names in one column, as the paper does.")
    ] = None
    pronouns: Annotated[bool | None, _entities("pronouns", "Give pronouns columns.")] = None
    modifiers: Annotated[
        bool | None, _entities("modifiers", "Count 'fuel' in 'fuel tank' as a mention.")
    ] = None

    def applied_to(self, base: "GridOptions | None") -> "GridOptions | None":
        """Some grid options with these changes. Without changes, None stays None."""
        from cohjax.text.grid import GridOptions

        given = {name: value for name, value in vars(self).items() if value is not None}
        return GridOptions(**vars(base or GridOptions()) | given) if given else base
