"""Whether a text is English. This needs neither a parse nor a model."""

import re

from cohjax.text.document import Document

# Function words, without those that other languages use much (a, an, as, in, no, on, so).
FUNCTION_WORDS = frozenset(
    re.findall(
        r"\w+",
        """about after and are at be because been before but by can could did does during for from
        had has have he her him his how i if into is it its my not of or our out over she should
        than that the their them then there these they this those to up was we were what when where
        which while who will with without would you your""",
    )
)
# The commonest words of other languages in Latin script, which give away even a short text.
_FOREIGN_WORDS = frozenset(
    re.findall(
        r"\w+",
        """al att auf av che como con da dan das de dei del della dem den der des det di du een ein
        eine einem einen el em en es est et för het ich ikke il ist ja je jest la las le les los mit
        na não nicht nie niet och og på para pas por pour que se się sich sie sont sur te um uma un
        una und une van ve von werd wurde yang zijn zu""",
    )
)
_NOT_LATIN = re.compile(r"[^\W\d_\u0000-\u024f]")


def looks_foreign(document: Document) -> bool:
    """Whether a text's script or its commonest words are those of another language."""
    words = re.findall(r"[^\W\d_]+", " ".join(s.parse.text for s in document.sentences).lower())
    # Letters are counted, because some scripts put no spaces between words.
    letters = "".join(words)
    if not letters.isascii() and 2 * len(_NOT_LATIN.findall(letters)) > len(letters):
        return True
    english = sum(word in FUNCTION_WORDS for word in words)
    if len(_FOREIGN_WORDS.intersection(words)) > max(1, english):
        return True
    # Terse English also lacks function words, but it has few accents.
    accented = sum(not word.isascii() for word in words)
    return accented > max(1, 2 * english, len(words) / 8)


def language_warnings(document: Document) -> tuple[str, ...]:
    """A warning if an English pipeline parsed a text that does not look like English."""
    if document.pipeline is None or not looks_foreign(document):
        return ()
    return (
        "It does not look like English, so its entities and roles are unreliable. "
        "For another language, give CoNLL-U with Universal Dependencies.",
    )
