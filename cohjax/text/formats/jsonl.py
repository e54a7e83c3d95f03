"""JSON Lines, and JSON files that hold the same rows in a list."""

import json
import re
from collections.abc import Iterator
from typing import Any

from cohjax.errors import InputError
from cohjax.text.draft import Draft, check_decoded, from_sentences
from cohjax.text.formats.source import Item, ReadOptions, Source, attempt
from cohjax.text.limits import MAX_FILE_CHARACTERS, check_size
from cohjax.text.segment.prose import from_text

# Numbers stay as written, so that the id 1.10 does not become 1.1.
_DECODER = json.JSONDecoder(parse_int=lambda s: _Number(s), parse_float=lambda s: _Number(s))
# A list of rows, or one row over several lines.
_WHOLE = re.compile(r"\s*(\[\s*[{\]]|\[[ \t]*[\r\n]|\{[ \t]*[\r\n])")


class _Number(str):
    pass


def read_jsonl(source: Source) -> Iterator[Item]:
    """A document a row. A row without an id is named after its file and its number."""
    if _WHOLE.match(source.head()):
        yield from _read_whole(source.text(MAX_FILE_CHARACTERS).removeprefix("\ufeff"), source)
        return
    rows = ((n, line) for n, line in enumerate(source.lines(), 1) if line.strip(" \t\n\x1a"))
    for index, (number, line) in enumerate(rows, 1):
        yield attempt(_from_line, line, f"{source.id}:{index}", source.place(number), source)


def _read_whole(text: str, source: Source) -> Iterator[Item]:
    value = _decode(text, source.name)
    for number, row in enumerate(value if isinstance(value, list) else [value], 1):
        place = f"{source.name}, row {number}"
        yield attempt(_from_row, row, f"{source.id}:{number}", place, source.options)


def _from_line(line: str, id: str, place: str, source: Source) -> Draft:
    check_size(len(line), place)
    return _from_row(_decode(line.rstrip(), place), id, place, source.options)


def _decode(text: str, place: str) -> Any:
    check_decoded(text, place)
    try:
        return _DECODER.decode(text)
    except (ValueError, RecursionError) as error:
        cause = str(error).replace("line 1 column", "column")
        raise InputError(f"{place}: it is not valid JSON: {cause}") from error


def _from_row(row: Any, id: str, place: str, options: ReadOptions) -> Draft:
    if not isinstance(row, dict):
        raise InputError(f'{place}: a row must be an object with "sentences" or "text"')
    for key in (options.id_column, options.text_column, *options.sentence_columns, *options.carry):
        if key is not None and key not in row:
            raise InputError(f"{place}: it has no field {key!r}, only {_names(row)}")
    id = _as_text(row.get(options.id_column or "id")) or id
    check_decoded(id, place)
    fields = {str(key): _as_text(row[key]) for key in options.carry}
    sentences = None if options.text_column else row.get("sentences")
    if options.sentence_columns:
        values = [row[key] for key in options.sentence_columns]
        sentences = values[0] if len(values) == 1 and isinstance(values[0], list) else values
    if sentences is not None:
        if not isinstance(sentences, list) or any(type(s) is not str for s in sentences):
            raise InputError(f"{place}: its sentences must be a list of strings")
        return from_sentences(sentences, id, place, fields)
    key = options.text_column or "text"
    if key not in row:
        raise InputError(
            f'{place}: it has neither "sentences" nor "text". '
            f"Name one of its fields ({_names(row)}) with `text_column=`"
        )
    if row[key] is not None and type(row[key]) is not str:
        raise InputError(f'{place}: its "{key}" must be a string. A list goes in "sentences"')
    return from_text(row[key] or "", id, place, options.split, fields)


def _as_text(value: Any) -> str:
    if value is None or isinstance(value, str):
        return str(value or "")
    return json.dumps(value, ensure_ascii=False)


def _names(row: dict[str, Any]) -> str:
    return ", ".join(map(repr, list(row)[:8])) + (", ..." if len(row) > 8 else "")
