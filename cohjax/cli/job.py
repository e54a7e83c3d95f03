"""One run of a command: what it reads, what it may write, and what went wrong."""

import os
import re
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import typer

from cohjax.bundled import DEFAULT_MODEL, find_model
from cohjax.cli.options import Reading
from cohjax.cli.runtime import preload_parser
from cohjax.cli.terminal import counted, say, with_flags
from cohjax.cli.writing import Writer, check_writable, open_writer
from cohjax.errors import InputError
from cohjax.numerics.cores import ALONE, Processes
from cohjax.text.document import Document
from cohjax.text.draft import NoSentencesError
from cohjax.text.limits import SCORING, Limit

if TYPE_CHECKING:
    from cohjax.model import Model

Paths = Sequence[str | Path | None]
_Result = TypeVar("_Result")


@dataclass
class Job:
    """The state of a running command.

    Attributes:
        processes: Those that run it.
        failures: How many documents or files were bad.
    """

    processes: Processes = ALONE
    failures: int = 0

    @property
    def leads(self) -> bool:
        """Whether this process writes results and messages. In a cluster, only one does."""
        return self.processes.index == 0

    def say(self, message: str) -> None:
        """Tell the user something on standard error."""
        if self.leads:
            say(message)

    def warn(self, warnings: Iterable[str], about: str = "") -> None:
        """Pass on the warnings about a document, or about the whole run."""
        for warning in warnings:
            self.say(f"Warning: {about}: {warning}" if about else f"Warning: {warning}")

    def fail(self, error: object) -> None:
        """Report a bad document. The job goes on, and its exit status will say so."""
        self.failures += 1
        self.say(f"Error: {with_flags(error)}")

    def check_outputs(self, outputs: Paths, inputs: Paths) -> None:
        """Refuse, before any work, outputs that cannot be written or that would replace inputs."""
        paths = [Path(path) for path in outputs if path is not None and str(path) != "-"]
        if len({os.path.realpath(path) for path in paths}) < len(paths):
            raise InputError("Two outputs have the same name. Give each its own file.")
        sources = [os.fspath(input) for input in inputs if input is not None]
        for path in paths if self.leads else ():
            check_writable(path)
            if path.is_file() and any(_is_read(path, source) for source in sources):
                raise InputError(f"{path}: it is among the inputs. Write to another file.")

    def check_sources(self, inputs: Sequence[str], output: Path) -> None:
        """The same for a model or a parsed file, which a mistyped input would quietly spoil."""
        if str(output) == "-":
            raise InputError("This writes a binary file. Give its name with -o.")
        for input in inputs:
            if input != "-" and not Path(input).exists():
                raise InputError(f"{input}: there is no such file or folder")
        self.check_outputs([output], inputs)

    def writer(self, path: Path | None) -> AbstractContextManager[Writer]:
        """Where results go: a file that appears once it is whole, or standard output."""
        return open_writer(path if self.leads else Path(os.devnull))

    def open_model(
        self, name: str | None, outputs: Paths, inputs: Paths = (), reading: Reading | None = None
    ) -> "Model":
        """The model that `--model` names, once the outputs have been checked."""
        path = model_path(name)
        self.check_outputs(outputs, [*inputs, path])
        named = [input for input in inputs if isinstance(input, str)]
        preload_parser(name, named, reading.pipeline if reading else None, reading)
        return self.load(path, reading)

    def load(self, path: Path, reading: Reading | None = None) -> "Model":
        """A model, set to parse with the pipeline that the user named, if any."""
        from cohjax.model import load

        model = load(path)
        if reading is None or reading.pipeline in (None, model.pipeline):
            return model
        self.warn([f"The model was trained with {model.pipeline}, not {reading.pipeline}."])
        return replace(model, pipeline=str(reading.pipeline))

    def read(
        self,
        inputs: Sequence[str],
        reading: Reading,
        pipeline: str | None = None,
        label: str = "",
        *,
        limit: Limit | None = None,
        syntax: bool = True,
        on_error: Callable[[InputError], object] | None = None,
    ) -> Iterator[Document]:
        """Stream the good documents, report the bad ones, and then say how much was read."""
        from cohjax.text.reading import stream
        from cohjax.text.syntax.parsing import DEFAULT_PIPELINE

        options = reading.arguments(pipeline or DEFAULT_PIPELINE)
        options["processes"] = self.processes
        documents = sentences = 0
        on_error = on_error or self.fail
        for document in stream(*inputs, limit=limit, syntax=syntax, on_error=on_error, **options):
            documents, sentences = documents + 1, sentences + len(document)
            yield document
        if not documents and self.failures:
            raise typer.Exit(1)  # Each cause has been reported. An existing output stays as it is.
        self.say(f"Read {counted(documents, 'document')}, {counted(sentences, 'sentence')}{label}")

    def each_row(
        self,
        inputs: Sequence[str],
        reading: Reading,
        model: "Model",
        work: Callable[[Iterator[Document]], Iterator[_Result]],
        failed: Callable[[Document, str], _Result],
        *,
        empty: Callable[[Document, str], _Result] | None = None,
        may_be_empty: Callable[[str], bool] = lambda place: False,
    ) -> Iterator[_Result]:
        """One result for each input row, in order: from `work`, or from `failed` if it is bad.

        A text without sentences gets its result from `empty`, if that is given. It is an error
        unless `may_be_empty` accepts its place.
        """
        # None holds the place of a document whose result is still to come.
        queue: deque[_Result | None] = deque()

        def keep(error: InputError) -> None:
            if isinstance(error, NoSentencesError):
                place, text, make = error.place, error.text, empty or failed
            else:
                place, text, make = _place(str(error), inputs), "", failed
            if not (isinstance(error, NoSentencesError) and may_be_empty(place)):
                self.fail(error)
            document = Document(error.id or place, (), text, source=place, fields=error.fields)
            queue.append(make(document, with_flags(error)))

        def documents() -> Iterator[Document]:
            syntax = model.needs_syntax
            for document in self.read(
                inputs, reading, model.pipeline, limit=SCORING, syntax=syntax, on_error=keep
            ):
                queue.append(None)
                yield document

        for result in work(documents()):
            yield from iter(queue.popleft, None)
            yield result
        yield from (result for result in queue if result is not None)

    def read_one(
        self,
        inputs: Sequence[str],
        reading: Reading,
        pipeline: str | None,
        id: str | None,
        limit: Limit | None = None,
        syntax: bool = True,
    ) -> Document:
        """The only document, or the one with this id."""
        failures = self.failures
        # With an id, the length of the other documents is no fault.
        limit = limit if id is None else None
        documents = self.read(inputs, reading, pipeline, limit=limit, syntax=syntax)
        found = list(islice((d for d in documents if id in (None, d.id)), 2))
        name = ", ".join(inputs)
        if not found:
            raise InputError(f"{name}: no document has the id {id!r}.")
        if len(found) > 1 and id is not None:
            raise InputError(f"{name}: several documents have the id {id!r}.")
        if len(found) > 1 or (id is None and self.failures > failures):
            raise InputError(
                f"{name}: there are several documents, and this takes one. "
                f"Pick it with --id, such as --id {found[0].id!r}."
            )
        return found[0]


def is_row(document: Document) -> bool:
    """Whether a document is one of the rows of a file, and not the whole file."""
    return bool(re.search(r", (?:line|row) \d+$", document.source))


def model_path(name: str | None) -> Path:
    """The file that `--model` names."""
    return find_model(DEFAULT_MODEL if name is None else name).absolute()


def _place(message: str, inputs: Sequence[str]) -> str:
    """The place that an error's message starts with. An input's name may itself hold a colon."""
    name = max((input for input in inputs if message.startswith(input)), key=len, default="")
    return name + message.removeprefix(name).partition(": ")[0]


def _is_read(file: Path, input: str) -> bool:
    """Whether reading an input reads this file, under any name."""
    from cohjax.text.formats.folders import list_folder

    with suppress(OSError):  # An input that cannot be read is reported when its turn comes.
        if input == "-":
            return os.path.samestat(os.fstat(sys.stdin.fileno()), file.stat())
        if not Path(input).is_dir():
            return file.samefile(input)
        if file.resolve().is_relative_to(Path(input).resolve()):
            return True
        with suppress(InputError):
            return any(p.exists() and file.samefile(p) for p in list_folder(Path(input), None))
    return False
