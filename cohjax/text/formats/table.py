"""CSV and TSV: a text a row, a sentence a column, or a sentence a row."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, groupby, islice
from typing import NamedTuple, TypeVar

from cohjax.errors import InputError
from cohjax.text.draft import Draft, check_decoded, from_sentences
from cohjax.text.formats.rows import Row, read_rows
from cohjax.text.formats.source import Column, Item, ReadOptions, Source, attempt
from cohjax.text.limits import MAX_TEXT_CHARACTERS, check_size
from cohjax.text.segment.prose import from_text

_OPENING_ROWS = 20
_SENTENCE_NAME = re.compile(r"(?:sentence|sent)[ _-]?(\d*)")
_ID_NAME = re.compile(r"(?:\b|_|doc|text|story)id\b|^doc")

T = TypeVar("T")


class Columns(NamedTuple):
    """What each column is for, by index. If none is text or sentences, all the rest are."""

    text: int | None
    sentences: Sequence[int]
    id: int | None
    carry: dict[str, int]
    width: int | None


def read_csv(source: Source) -> Iterator[Item]:
    """A table with commas, semicolons or tabs between its cells."""
    return _read_table(source, ",;\t|")


def read_tsv(source: Source) -> Iterator[Item]:
    """A table with tabs between its cells, unless it has none and its header shows other marks."""
    head = source.head()
    first = Row(re.split("[,;]", head.partition("\n")[0]), 1)
    is_csv = "\t" not in head and first.filled > 1 and _is_header(first, source.options)
    return read_csv(source) if is_csv else _read_table(source, "\t")


def _read_table(source: Source, delimiters: str) -> Iterator[Item]:
    lines = source.lines()
    opening = _within_size(islice(lines, 10 * _OPENING_ROWS), len)
    if opening and (declared := re.fullmatch(r'"?sep=([^\w\s"]|\t)"?\s*', opening[0])):
        delimiters, opening[0] = declared[1], "\n"
    samples = {
        d: list(islice((row for row in read_rows(opening, d) if row.cells), _OPENING_ROWS))
        for d in delimiters
    }
    delimiter = max(samples, key=lambda d: _fit(samples[d], source.options))
    sample = samples[delimiter]
    if not sample:
        return
    check_size(len(opening[0]), source.place(1))
    header = _find_header(sample, source)
    columns = _choose_columns(header, sample, source)
    rows = read_rows(chain(opening, lines), delimiter)
    if header is not None:
        # Tables that were joined end to end repeat their header.
        rows = (row for row in rows if row.line > header.line and row.cells != header.cells)
    for number, group in enumerate(_documents(rows, columns), 1):
        yield attempt(_draft, group, columns, f"{source.id}:{number}", source)


def _key(name: Column) -> str:
    return " ".join(str(name).lower().split())


def _named(options: ReadOptions) -> list[str]:
    """The columns that options give by name and not by number."""
    columns = (options.text_column, options.id_column, *options.sentence_columns, *options.carry)
    return [_key(c) for c in columns if c is not None and not _key(c).isdecimal()]


def _is_header(row: Row, options: ReadOptions) -> bool:
    names = [_key(cell) for cell in row.cells]
    if named := _named(options):
        return any(name in names for name in named)
    # A question may name a column, but a row that holds a statement is data.
    if any(_is_prose(name) and not name.endswith("?") for name in names):
        return False
    return any(name == "text" or _SENTENCE_NAME.fullmatch(name) for name in names)


def _are_titles(above: Sequence[Row], header: Row) -> bool:
    """Whether the rows above a header can be told from data, and so can be skipped."""
    if all(row.filled == 1 for row in above) and (header.filled > 1 or not above):
        return True
    is_set_off = header.line > above[-1].line + 1 or all(
        r.filled < max(2, header.filled) for r in above
    )
    return is_set_off and not any(_is_prose(cell) for row in above for cell in row.cells)


def _is_prose(cell: str) -> bool:
    return len(cell.split(maxsplit=1)) > 1 and bool(re.search(r"[.!?]\W{0,2}$", cell.strip()[-3:]))


def _fit(sample: list[Row], options: ReadOptions) -> tuple[int, int, int, int]:
    """How well a delimiter explains the first rows. Counting would pick the commas in the text."""
    header = next((row for row in sample if _is_header(row, options)), None)
    widths = [len(row.cells) for row in sample]
    prose = sum(_is_prose(cell) for row in sample for cell in row.cells)
    shape = sum(widths) if len(set(widths)) == 1 or not prose else 0
    faults = sum(bool(row.error or row.is_unquoted) for row in sample)
    return len(header.cells) if header else 0, -faults, prose, shape


def _find_header(sample: list[Row], source: Source) -> Row | None:
    options = source.options
    if options.header is False:
        return None
    for at, row in enumerate(sample):
        if _is_header(row, options) and _are_titles(sample[:at], row):
            return row
    has_prose = any(map(_is_prose, sample[0].cells))
    if options.header or (_named(options) and not has_prose):
        return next((row for row in sample if row.filled > 1), sample[0])
    if has_prose or not (options.text_column or options.sentence_columns):
        return None
    raise InputError(
        f"{source.name}: its first row may or may not be a header. "
        "Give `header=True` or `header=False`"
    )


def _choose_columns(header: Row | None, sample: list[Row], source: Source) -> Columns:
    options = source.options
    names = [_key(cell) for cell in header.cells] if header else []
    width = len(names) or max(len(row.cells) for row in sample)
    first = (header or sample[0]).cells
    rows = [row for row in sample if header is None or row.line > header.line]
    check_decoded(" ".join(first) if header else "", source.name)
    listing = ", ".join(repr(cell[:24]) for cell in first[:12])

    def index(column: Column) -> int:
        if names.count(_key(column)) > 1:
            raise InputError(f"{source.name}: two columns are named {column!r}. Give its number")
        if isinstance(column, str) and _key(column) in names:
            return names.index(_key(column))
        if _key(column).isdecimal() and 1 <= int(column) <= width:
            return int(column) - 1
        raise InputError(f"{source.name}: it has no column {column!r}. Its first row is {listing}")

    id = options.id_column if options.id_column is not None else "id" if "id" in names else None
    columns = Columns(
        None if options.text_column is None else index(options.text_column),
        [index(column) for column in options.sentence_columns],
        None if id is None else index(id),
        {str(column): index(column) for column in options.carry},
        width if header else None,
    )
    if columns.text is None and not columns.sentences:
        found = _by_names(columns, names) if header else _by_content(columns, sample, options)
        if found is None or (header and _misses_prose(found, names, rows)):
            raise InputError(
                f"{source.name}: it is not clear where the text is. Its first row is {listing}. "
                "Give `text_column=` or `sentence_columns=`, "
                "or `header=False` if every cell is a sentence"
            )
        columns = found
    if len(columns.sentences) == 1 and options.id_column is None:
        for at in _unclaimed(width, columns):
            name, values = names[at] if names else str(at + 1), [row.cell(at) for row in rows]
            may_group = at not in columns.sentences and len(set(values)) < len(values)
            if may_group and any(values) and (columns.id is None or _ID_NAME.search(name)):
                raise InputError(
                    f"{source.name}: the column {name!r} may tell which sentences make one text. "
                    "Give `id_column=` if it does, or list it in `carry=` if not"
                )
    return columns


def _misses_prose(columns: Columns, names: list[str], rows: list[Row]) -> bool:
    """Whether the columns that were chosen by name are the wrong ones, by what they hold."""
    chosen = columns.sentences if columns.text is None else [columns.text]
    has_words = any(" " in row.cell(at).strip() for row in rows for at in chosen)
    return any(
        not (has_words and names[at]) and any(_is_prose(row.cell(at)) for row in rows)
        for at in _unclaimed(len(names), columns)
        if at not in chosen
    )


def _by_names(columns: Columns, names: list[str]) -> Columns | None:
    matches = [(at, _SENTENCE_NAME.fullmatch(name)) for at, name in enumerate(names)]
    numbered = sorted((int(match[1] or 0), at) for at, match in matches if match)
    if names.count("text") == 1 and not numbered:
        return columns._replace(text=names.index("text"))
    if numbered and "text" not in names and len(dict(numbered)) == len(numbered):
        return columns._replace(sentences=[at for _, at in numbered])
    rest = _unclaimed(len(names), columns)
    return columns._replace(text=rest[0]) if len(rest) == 1 else None


def _by_content(columns: Columns, sample: list[Row], options: ReadOptions) -> Columns | None:
    width = max(len(row.cells) for row in sample)
    rest = _unclaimed(width, columns)
    filled = [cell for at in rest if (cell := sample[0].cell(at)).strip()]
    if not filled or not (options.header is False or all(map(_is_prose, filled))):
        return None
    return columns if len(rest) > 1 else columns._replace(text=rest[0], width=width)


def _unclaimed(width: int, columns: Columns) -> list[int]:
    return [at for at in range(width) if at not in (columns.id, *columns.carry.values())]


def _documents(rows: Iterator[Row], columns: Columns) -> Iterator[list[Row]]:
    """Each document's rows. With one sentence column, rows that run on with one id are one."""
    if len(columns.sentences) != 1:
        yield from ([row] for row in rows)
        return
    seen, latest = set(), ""

    def id_of(row: Row) -> str:
        """A spreadsheet's merged cells leave the id on the first row of a group alone."""
        nonlocal latest
        latest = row.cell(columns.id).strip() or latest
        return latest

    for id, group in groupby(rows, id_of):
        if id in seen:
            cause = f"the rows of {id!r} are not together. Sort the table by its id column"
            yield [next(group)._replace(error=cause)]
        else:
            seen.add(id)
            yield _within_size(group, lambda row: len(row.cell(columns.sentences[0])) + 1)


def _within_size(items: Iterable[T], size: Callable[[T], int]) -> list[T]:
    """The first items, up to the one that passes the limit on a text's size."""
    taken, total = [], 0
    for item in items:
        taken.append(item)
        if (total := total + size(item)) > MAX_TEXT_CHARACTERS + 1:
            break
    return taken


def _draft(rows: list[Row], columns: Columns, id: str, source: Source) -> Draft:
    for row in rows:
        if row.error:
            raise InputError(f"{source.place(row.line)}: {row.error}")
        if columns.width is not None and len(row.cells) > columns.width:
            raise InputError(
                f"{source.place(row.line)}: it has {len(row.cells)} cells, but the table has "
                f"{columns.width}. Put quotes around a text that holds the delimiter"
            )
    first, place = rows[0], source.place(rows[0].line)
    id = first.cell(columns.id).strip() or id
    check_decoded(id, place)
    fields = {name: first.cell(at) for name, at in columns.carry.items()}
    if columns.text is not None:
        return from_text(first.cell(columns.text), id, place, source.options.split, fields)
    places = columns.sentences or _unclaimed(len(first.cells), columns)
    cells = [row.cell(at) for row in rows for at in places]
    return from_sentences([cell.strip() for cell in cells if cell.strip()], id, place, fields)
