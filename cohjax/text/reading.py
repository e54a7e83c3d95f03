"""Documents from files, and from the texts that the library's calls take."""

import gzip
import io
import os
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from contextlib import ExitStack
from math import isnan
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, cast, get_args

from cohjax.errors import InputError, about
from cohjax.numerics.cores import ALONE, Processes
from cohjax.text.document import Document
from cohjax.text.draft import Draft, NoSentencesError, Split, from_sentences
from cohjax.text.formats import FORMATS, find_reader
from cohjax.text.formats.folders import list_folder
from cohjax.text.formats.source import Column, Item, ReadOptions, Source, attempt
from cohjax.text.limits import Limit
from cohjax.text.segment.assembly import segment
from cohjax.text.segment.prose import from_text
from cohjax.text.syntax.parsing import DEFAULT_PIPELINE, without_syntax
from cohjax.text.syntax.workers import add_syntax

if TYPE_CHECKING:
    from spacy.tokens import Doc

Text: TypeAlias = "str | Sequence[str] | Doc | Document"
Input: TypeAlias = str | os.PathLike[str]
TextFormat = Literal["prose", "lines", "markdown"]

_HEAD_BYTES = 1 << 14
_GZIP_MAGIC = b"\x1f\x8b"
_PASS_A_COLUMN = 'Pass one column, such as `table["text"]`, to a call that takes many texts'


def stream(
    *inputs: Input,
    pipeline: str = DEFAULT_PIPELINE,
    format: str | None = None,
    split: Split = "prose",
    text_column: Column | None = None,
    sentence_columns: Sequence[Column] = (),
    id_column: Column | None = None,
    carry: Sequence[Column] = (),
    header: bool | None = None,
    encoding: str = "utf-8",
    reparse: bool = False,
    coreference: bool = False,
    syntax: bool = True,
    limit: int | Limit | None = None,
    on_error: Callable[[InputError], object] | None = None,
    processes: Processes = ALONE,
) -> Iterator[Document]:
    """Read and parse documents as they are needed, in constant memory.

    Args:
        inputs: Files, folders, or `"-"` for standard input.
        pipeline: An English spaCy pipeline, by name or folder.
        format: A key of `FORMATS`, such as `"csv"`. By default the extension gives it.
        split: `"lines"` makes each line of a text one sentence.
        text_column: The column of a table that holds a whole text, by name or by number from 1.
        sentence_columns: The columns that hold a sentence each.
        id_column: The column that names a document.
        carry: Columns to keep in `Document.fields`.
        header: Whether a table has a header, for one that leaves it in doubt.
        encoding: The files' encoding.
        reparse: Parse with `pipeline` even those sentences that come with their own syntax.
        coreference: Join the mentions that CoNLL-U's `Entity=` marks as one entity.
        syntax: False gives the same sentences and layout without running the parser. Each `Parse`
            then has only its `text`, unless the file has its own syntax.
        limit: The most sentences that a document may have. A longer one is bad, and is not parsed.
        on_error: Called with the error for each bad document or file, while the others go on.
        processes: Joined processes that all make this call, and split the parsing among them.

    Raises:
        InputError: An option is wrong, or a document is bad and there is no `on_error`.
        PipelineError: The pipeline is missing.
    """
    if format is not None and format not in FORMATS:
        raise InputError(f"There is no format {format!r}. Choose from {', '.join(FORMATS)}")
    if split not in get_args(Split):
        raise InputError(f"There is no split {split!r}. Choose prose or lines")
    if text_column is not None and sentence_columns:
        raise InputError("Give `text_column=` or `sentence_columns=`, not both")
    try:
        "".encode(encoding)
    except LookupError as error:
        raise InputError(f"There is no encoding {encoding!r}") from error
    limit = Limit(limit, "take") if isinstance(limit, int) else limit
    options = ReadOptions(
        os.fspath(pipeline),
        split,
        encoding,
        text_column,
        _columns(sentence_columns),
        id_column,
        _columns(carry),
        header,
        coreference,
        limit,
    )
    items = (item for input in inputs for item in _read_input(input, format, options))
    if reparse:
        items = (without_syntax(i) if isinstance(i, Document) else i for i in items)
    return _documents(items, os.fspath(pipeline), syntax, limit, on_error, processes)


def read(*inputs: Input, **options: Any) -> list[Document]:
    """Read and parse all the documents in some files or folders. The options are `stream`'s.

    Examples:
        >>> import pathlib, tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     _ = pathlib.Path(folder, "a.txt").write_text("The engine quit. The pilot landed.")
        ...     read(folder)
        [Document(id='a.txt', sentences=2)]
    """
    return list(stream(*inputs, **options))


def as_document(
    text: Text,
    pipeline: str = DEFAULT_PIPELINE,
    *,
    format: TextFormat = "prose",
    syntax: bool = True,
    limit: Limit | None = None,
) -> Document:
    """One text as a `Document`.

    Args:
        text: A string (never a path), a list of sentences (never split again), a spaCy `Doc`
            or a `Document`.
        pipeline: The spaCy pipeline for text that has no parse yet.
        format: How to read a string: as `"prose"`, `"markdown"`, or a sentence a line, `"lines"`.
        syntax: True parses the sentences that have no syntax yet, those of a `Document` too. False
            leaves each with only `Parse.text`, and keeps the syntax that a text already has.
        limit: The most sentences that it may have.

    Examples:
        >>> as_document("The engine quit. The pilot landed.").sentences[1].text
        'The pilot landed.'
    """
    return next(as_documents([text], pipeline, format=format, syntax=syntax, limit=limit))


def as_documents(
    texts: "Iterable[Text] | Text",
    pipeline: str = DEFAULT_PIPELINE,
    *,
    format: TextFormat = "prose",
    syntax: bool = True,
    limit: Limit | None = None,
    on_error: Callable[[InputError], object] | None = None,
    processes: Processes = ALONE,
) -> Iterator[Document]:
    """Texts as `Document`s, lazily. Those that have no id are named by their index.

    `on_error` is called with the error for each bad text, such as an empty or missing one, while
    the others go on. It is called after the documents before it have been handed over.
    """
    if format not in get_args(TextFormat):
        raise InputError(f"A string has no format {format!r}. Choose prose, lines or markdown")
    if _is_table(texts):
        raise InputError(f"A {type(texts).__name__} is not a list of texts. {_PASS_A_COLUMN}")
    if (
        isinstance(texts, str | Document | os.PathLike)
        or _is_spacy(texts)
        or not isinstance(texts, Iterable)
    ):
        texts = [cast(Text, texts)]
    items = (
        attempt(_from_value, text, str(index), format, limit) for index, text in enumerate(texts)
    )
    return _documents(items, os.fspath(pipeline), syntax, limit, on_error, processes)


def _from_value(text: Any, id: str, format: TextFormat, limit: Limit | None) -> Draft | Document:
    if isinstance(text, Document):
        if not text.sentences:
            with about(text.id, text.fields):
                raise NoSentencesError(text.source or f"text {text.id}")
        return text
    if isinstance(text, str):
        if format == "markdown":
            from cohjax.text.segment.markdown import from_markdown

            return from_markdown(text, id, limit=limit)
        return from_text(text, id, split=format)
    if text is None or type(text).__name__ == "NAType" or (isinstance(text, float) and isnan(text)):
        raise InputError(f"text {id}: it is missing ({text})")
    if _is_table(text) and not isinstance(text, Mapping):
        raise InputError(f"text {id}: a {type(text).__name__} is not one text. {_PASS_A_COLUMN}")
    if type(text).__name__ == "Series":
        raise InputError(
            f"text {id}: a Series is not one text. Pass the column to a call that takes many "
            "texts, such as `score_all`, or pass `list(series)` if it holds one text's sentences"
        )
    if _is_spacy(text):
        from cohjax.text.syntax.spacy_docs import from_spacy

        return from_spacy(text, id)
    if isinstance(text, os.PathLike):
        raise InputError(f"{text}: a path is not a text. Read it with cohjax.read first")
    if not isinstance(text, Iterable) or isinstance(text, bytes | Mapping | Set):
        raise InputError(
            f"text {id}: it is {type(text).__name__}, not a string, a list of sentences, "
            "a spaCy Doc or a Document"
        )
    return from_sentences([s.text if _is_spacy(s) else s for s in text], id)


def _is_table(value: object) -> bool:
    """Whether iterating over a value would give the names of its columns, or its whole rows."""
    return isinstance(value, Mapping) or any(
        hasattr(type(value), name) for name in ("columns", "column_names")
    )


def _is_spacy(value: object) -> bool:
    tokens = sys.modules.get("spacy.tokens")
    return tokens is not None and isinstance(value, tokens.Doc | tokens.Span)


def _columns(columns: Sequence[Column] | None) -> Sequence[Column]:
    return [columns] if isinstance(columns, str | int) else list(columns or ())


def _documents(
    items: Iterable[Item],
    pipeline: str,
    syntax: bool,
    limit: Limit | None,
    on_error: Callable[[InputError], object] | None,
    processes: Processes,
) -> Iterator[Document]:
    """Split and parse what the readers gave. Each error is reported in its document's place."""

    def split(item: Draft | Document) -> Document:
        with about(item.id, item.fields):
            if isinstance(item, Draft):
                return segment(item, pipeline, limit)
            return limit.check(item) if limit else item

    results = (i if isinstance(i, InputError) else attempt(split, i) for i in items)
    for result in add_syntax(results, pipeline, processes) if syntax else results:
        if isinstance(result, Document):
            yield result
        elif on_error is None:
            raise result
        else:
            on_error(result)


def _read_input(input: Input, format: str | None, options: ReadOptions) -> Iterator[Item]:
    if input == "-":
        yield from _read_file(None, "stdin", format, options)
        return
    if input == "":
        yield InputError("An input's name is empty")
        return
    path = Path(input)
    if not os.path.isdir(input):  # noqa: PTH112, as Path.is_dir raises on a long name
        yield from _read_file(os.fspath(input), path.name, format, options)
        return
    try:
        files = list_folder(path, format)
    except InputError as error:
        yield error
    except OSError as error:
        yield InputError(f"{input}: cannot read it: {error.strerror}")
    else:
        for file in files:
            yield from _read_file(str(file), file.relative_to(path).as_posix(), format, options)


def _read_file(
    path: str | None, id: str, format: str | None, options: ReadOptions
) -> Iterator[Item]:
    name = "standard input" if path is None else _printable(path)
    try:
        with ExitStack() as stack:
            file = _buffered(
                sys.stdin.buffer if path is None else stack.enter_context(Path(path).open("rb"))
            )
            if file.peek().startswith(_GZIP_MAGIC):
                file = _buffered(gzip.GzipFile(fileobj=file))
            source = Source(name, _printable(id), file, options)
            is_empty = True
            for item in find_reader(source, format)(source) if file.peek() else ():
                is_empty = False
                yield item
        if is_empty:
            with about(source.id, {}):
                raise NoSentencesError(name, cause="it is empty, or holds no documents")
    except InputError as error:
        yield error
    except FileNotFoundError:
        yield InputError(f"{name}: there is no such file or folder")
    except (EOFError, zlib.error, gzip.BadGzipFile):
        yield InputError(f"{name}: it is a gzip file that is damaged or cut short")
    except UnicodeError as error:
        yield InputError(f"{name}: it is not valid {options.encoding}: {error}")
    except OSError as error:
        yield InputError(f"{name}: cannot read it: {error.strerror or error}")


def _printable(path: str) -> str:
    return os.fsencode(path).decode(errors="replace")


class _Borrowed(io.RawIOBase):
    """A stream that stays open, as standard input must, when its wrapper is closed."""

    def __init__(self, file: Any) -> None:
        self.file = file

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return self.file.readinto(buffer)


def _buffered(file: Any) -> io.BufferedReader:
    """A stream whose `peek` shows enough to tell the format, even from a pipe."""
    return io.BufferedReader(_Borrowed(file), _HEAD_BYTES)
