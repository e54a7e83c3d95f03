"""The formats that can be read, and how a file's format is known."""

import re
from collections.abc import Callable, Iterator
from importlib import import_module
from pathlib import PurePath
from typing import NamedTuple

from cohjax.errors import InputError
from cohjax.text.formats.source import Item, Source
from cohjax.text.formats.store import MAGIC


class Format(NamedTuple):
    """A reader, imported only when a file needs it.

    Attributes:
        reader: Its module and function.
        extensions: The extensions that mean this format.
        opening: How such a file starts, for those whose extension says nothing.
    """

    reader: str
    extensions: tuple[str, ...] = ()
    opening: str | None = None


# A header that names the text's column. Only where it has tabs may titles stand above it.
_COLUMN = r'"?(?i:text|sentence[ _-]?\d*)"?'
_HEADER = "|".join(
    rf"{titles}(?=.*{mark})({cell}{mark})*{_COLUMN}({mark}{cell})*\n"
    for titles, mark, cell in (
        (r"(.*\n){0,4}?", r"\t", r"[^\t\n]{0,40}"),
        ("", "[,;]", r'("?\w[\w ]{0,40}"?)?'),
    )
)
# Cells between tabs. A tab after a list marker or an id only indents a sentence.
_CELLS = re.compile(r"(?!\s*(?:\W|\w{1,4}[.)]|\(\w+\)|\[\d+\]|\S{4,}-\d+)\t[^\t]*$).*\S\t+\S")

FORMATS = {
    "text": Format("plain.read_text"),
    "prose": Format("plain.read_prose"),
    "lines": Format("plain.read_lines"),
    "barzilay": Format("plain.read_barzilay"),
    "markdown": Format(
        "markdown.read_markdown", (".md", ".markdown", ".mdx", ".qmd", ".rmd"), r"(.*\n)*?```"
    ),
    "jsonl": Format("jsonl.read_jsonl", (".jsonl", ".ndjson", ".json"), r'\s*(\[\s*)?\{\s*"'),
    "csv": Format("table.read_csv", (".csv",), _HEADER),
    "tsv": Format("table.read_tsv", (".tsv", ".tab")),
    "eos": Format("eos.read_eos", (".eos",), r"\s*(.*\n){0,20}.*\s<eos>\s"),
    "conllu": Format(
        "conllu.read_conllu",
        (".conllu", ".conll"),
        r"\s*(#.*\n)*1(-\d+)?(\t[^\t\n]+){9}\n|\s*# (newdoc|sent_id|global\.columns)\b",
    ),
    "penn": Format(
        "penn.read_penn",
        (".ptb", ".mrg", ".penn", ".tree", ".trees"),
        r"\s*\(\s*(S1|S|ROOT|TOP)?\s*\([A-Z]+\S*\s+\(",
    ),
    "grid": Format("grid.read_grid", (".grid",), r"\s*(\S+([ \t]+[SOX-])+[ \t]*\n){2}"),
    "docbin": Format("docbin.read_docbin", (".spacy", ".docbin")),
    "parsed": Format("parsed.read_stored", (".parsed",)),
}
_BY_EXTENSION = {end: name for name, format in FORMATS.items() for end in format.extensions}
_UNREADABLE = (".doc", ".docx", ".htm", ".html", ".odt", ".pdf", ".rtf", ".xls", ".xlsx", ".xml")


def without_gz(name: str) -> PurePath:
    """A file's name as it would be once unzipped."""
    return PurePath(re.sub(r"(?<=[^/])\.gz$", "", name, flags=re.IGNORECASE))


def format_by_name(name: str) -> str:
    """The format that a file's extension gives, or "text" if it gives none."""
    return _BY_EXTENSION.get(without_gz(name).suffix.lower(), "text")


def find_reader(source: Source, format: str | None) -> Callable[[Source], Iterator[Item]]:
    """The reader for the format given, or else for the one that the file's name or start shows."""
    if source.file.peek().startswith(MAGIC):
        format = "parsed"
    module, function = FORMATS[format or _recognize(source)].reader.split(".")
    return getattr(import_module(f"{__name__}.{module}"), function)


def _recognize(source: Source) -> str:
    if (extension := without_gz(source.name).suffix.lower()) in _UNREADABLE:
        raise InputError(
            f"{source.name}: cohjax reads no {extension} files. Save it as text or CSV"
        )
    if (name := format_by_name(source.name)) != "text":
        return name
    head = re.sub(r"\r\n?", "\n", source.head())
    for name, format in FORMATS.items():
        if format.opening and re.match(format.opening, head):
            return name
    if source.options.text_column is not None or source.options.sentence_columns:
        return "csv"
    lines = [line for line in head.split("\n") if line.strip()][:20]
    if source.options.split == "prose" and len(lines) > 1 and all(map(_CELLS.match, lines)):
        raise InputError(
            f'{source.name}: every line has tabs. Give `format="tsv"` if it is a table, '
            'or `format="prose"` if not'
        )
    return "text"
