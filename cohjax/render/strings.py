"""Users' text and numbers, made fit to display."""

import re

# Control codes could drive a terminal, and direction overrides could reverse what follows them.
_CONTROL = re.compile(
    r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]|\r(?!\n)"
)


def inert(text: str) -> str:
    """The text with whatever a terminal would obey spelled out, apart from tabs and line ends."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def one_line(text: str) -> str:
    r"""The text made inert, with one space for each run of white space.

    Examples:
        >>> print(one_line("The\n  engine\x1b[2J"))
        The engine\x1b[2J
    """
    return inert(re.sub(r"\s+", " ", text))


def percent(probability: float) -> str:
    """A probability, never rounded to a certainty."""
    if 0.01 <= probability <= 0.99:
        return f"{probability:.0%}"
    return "<1%" if probability < 0.01 else ">99%"


def from_one(order: list[int]) -> str:
    """An order as people count it."""
    return " ".join(str(index + 1) for index in order)
