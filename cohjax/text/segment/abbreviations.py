"""Full stops that may not end a sentence. Each function looks at the end of a text."""

import re

_WORD_START = r"""(?:^|[\s("'\u201c\u200b])"""
_NEEDS_MORE = re.compile(
    _WORD_START + r"(?:Ms|(?i:mrs?|dr|prof|capt|sgt|lt|mt|vs|cf|e\.g|i\.e)) ?\.$"
)
_ABBREVIATION = re.compile(
    _WORD_START
    + r"""(?:(?:[a-z]\.)*[a-z]|ph\.d|ms|st|ft|col|gen|sen|rep|gov|rev|jr|sr|no|nos|vol|pp|figs?
          |eqs?|al|etc|approx|inc|ltd|co|corp|ave|blvd|dept|lbs?|oz|hrs?|mins?|secs?|gals?|deg|mi
          |kts?|jan|feb|mar|apr|aug|sept?|oct|nov|dec)[ ]?\.$""",
    re.IGNORECASE | re.VERBOSE,
)


def needs_more(text: str) -> bool:
    """Whether the text ends in a word that cannot end a sentence, such as "Dr." or "e.g."."""
    return bool(_NEEDS_MORE.search(text[-12:]))


def is_abbreviation(text: str) -> bool:
    """Whether the full stop may belong to the last word, as in "p.m." or "Inc."."""
    return bool(_ABBREVIATION.search(text[-12:]))
