"""Words that were hyphenated at the end of a line."""

import json
import re
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path

_BROKEN = re.compile(
    r"(?<!\w)([^\W\d_]{2,}+)[-\u2010]([ \t]*(?:\r\n?|\n)[ \t]*)"
    r"(?!(?:and|or|to)\s)(?=([^\W\d_]{2,}))"
)
_SOFT_HYPHEN = "\u00ad"


def soften_hyphens(text: str, pipeline: str) -> str:
    """The text, with a soft hyphen wherever a hyphen only breaks a word across lines.

    A hyphen belongs to the word if the text spells it so elsewhere. Failing that, it does if both
    halves are in the pipeline's vocabulary and the whole is not, as with "single-engine".
    """
    if not re.search(r"[-\u2010][ \t]*[\r\n]", text):
        return text
    used = set(re.findall(r"\w+(?:-\w+)*", text.lower()))

    def soften(match: re.Match[str]) -> str:
        head, tail = match[1].lower(), match[3].lower()
        if f"{head}-{tail}" in used or match[1][-1].islower() != match[3][0].islower():
            return match[0]
        if head + tail not in used:
            known = _vocabulary(pipeline)
            if head + tail not in known and head in known and tail in known:
                return match[0]
        return match[1] + _SOFT_HYPHEN + match[2]

    return _BROKEN.sub(soften, text)


@lru_cache(maxsize=2)
def _vocabulary(pipeline: str) -> frozenset[str]:
    """The words that a pipeline was saved with. Reading its file spares the import of spaCy."""
    package = find_spec(pipeline) if pipeline.isidentifier() else None
    folder = Path(package.origin).parent if package and package.origin else Path(pipeline)
    files = [*folder.glob("vocab/strings.json"), *folder.glob("*/vocab/strings.json")]
    return frozenset(word.lower() for file in files[:1] for word in json.loads(file.read_bytes()))
