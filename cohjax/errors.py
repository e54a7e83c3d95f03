"""The errors that a user can cause, and so can mend."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager


class CohjaxError(Exception):
    """Base of every error whose message is meant for the user."""


class InputError(CohjaxError, ValueError):
    """A text, file or option that cannot be used. The message names it and the cause.

    Attributes:
        id: The id of the text that it is about, where that is known.
        fields: That text's carried columns.
    """

    id: str = ""
    fields: Mapping[str, str] = {}


class PipelineError(CohjaxError):
    """A spaCy pipeline that is missing or unfit."""


class ModelFileError(CohjaxError, ValueError):
    """A model that is missing, damaged or written by a newer release."""


@contextmanager
def about(id: str, fields: Mapping[str, str]) -> Iterator[None]:
    """Note on any `InputError` which text it is about, so that its row keeps its name."""
    try:
        yield
    except InputError as error:
        error.id, error.fields = id, fields
        raise


def check_seed(seed: int) -> None:
    """Refuse a seed that a random key cannot hold."""
    if not 0 <= seed < 2**32:
        raise InputError(f"The seed must be from 0 to {2**32 - 1}, not {seed}.")
