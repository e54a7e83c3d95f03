"""The calls that need no model."""

from cohjax.text.document import Document
from cohjax.text.grid import Grid, GridOptions, build_grid
from cohjax.text.reading import Text, as_document
from cohjax.text.syntax.parsing import DEFAULT_PIPELINE


def parse(text: Text, pipeline: str = DEFAULT_PIPELINE) -> Document:
    """Parse one text, so that later calls need not. For files, use `read`.

    Examples:
        >>> len(cohjax.parse("The engine quit. The pilot landed."))
        2
    """
    return as_document(text, pipeline)


def grid(text: Text, options: GridOptions | None = None, pipeline: str = DEFAULT_PIPELINE) -> Grid:
    """A text's entity grid.

    Examples:
        >>> cohjax.grid("The engine quit. The pilot restarted the engine.").columns()
        {'engine': 'SO', 'pilot': '-S'}
    """
    return build_grid(as_document(text, pipeline), options or GridOptions())
