"""The calls that need no model."""

import warnings

from cohjax.text.document import Document
from cohjax.text.grid import Grid, GridOptions, build_grid
from cohjax.text.language import language_warnings
from cohjax.text.reading import Text, TextFormat, as_document
from cohjax.text.syntax.parsing import DEFAULT_PIPELINE


def parse(
    text: Text, pipeline: str = DEFAULT_PIPELINE, *, format: TextFormat = "prose"
) -> Document:
    r"""Parse one text, so that later calls need not. For files, use `read`.

    Args:
        text: A string, a list of sentences, a spaCy `Doc` or a `Document`.
        pipeline: An English spaCy pipeline, by name or folder.
        format: How to read a string: as `"prose"`, `"markdown"`, or a sentence a line, `"lines"`.

    Examples:
        >>> len(cohjax.parse("The engine quit. The pilot landed."))
        2
        >>> cohjax.parse("# Log\n\nThe *engine* quit.", format="markdown").sentences[0].parse.text
        'The engine quit.'
    """
    return as_document(text, pipeline, format=format)


def grid(text: Text, options: GridOptions | None = None, pipeline: str = DEFAULT_PIPELINE) -> Grid:
    """A text's entity grid. A `UserWarning` says so if the text does not look like English.

    Examples:
        >>> cohjax.grid("The engine quit. The pilot restarted the engine.").columns()
        {'engine': 'SO', 'pilot': '-S'}
    """
    document = as_document(text, pipeline)
    for warning in language_warnings(document):
        warnings.warn(warning, stacklevel=2)
    return build_grid(document, options or GridOptions())
