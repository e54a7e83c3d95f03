"""Proper names: which words make one, and which names of a text are the same."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from cohjax.text.document import Mention

_TITLE = re.compile(
    r"(?:(?:mrs?|ms|miss|dr|prof|professor|sir|capt|captain|president|senator|governor|judge)\.? )+"
)
# These make another name of the one that they precede: New York is not York.
_QUALIFIER = re.compile(
    r"new|old|(?:north|south|east|west)\w*|upper|lower|great|greater|little|united|central|"
    r"san|santa|saint|st\.?|los|las|fort|port|lake|mount|cape|of"
)
_INSTITUTION = re.compile(
    r"academy|bank|board|bureau|church|city|college|council|court|department|gulf|house|institute|"
    r"isle|kingdom|library|ministry|museum|office|republic|school|society|states?|university"
)
_PARTS = ("compound", "flat", "nn", "amod", "nmod")


def whole_name(
    mention: Mention,
    words: Sequence[str],
    lemmas: Sequence[str],
    pos: Sequence[str],
    deps: Sequence[str],
    heads: Sequence[int],
) -> Mention:
    """A proper noun's mention, widened to its whole name.

    Its token is the name's last word under either labelling, spaCy's or Universal Dependencies'.
    """
    first = last = mention.token
    for part in range(last + 1, len(words)):
        if heads[part] == mention.token and deps[part].startswith("flat") and pos[part] == "PROPN":
            last = part
    while (part := first - 1 - (first > 1 and words[first - 1] == "-")) >= 0:
        is_attached = first <= heads[part] <= last and deps[part].partition(":")[0] in _PARTS
        # The first word of a sentence has a capital whatever it is.
        has_capital = words[part].istitle() and (part > 0 or _QUALIFIER.fullmatch(words[0].lower()))
        if not (is_attached and (pos[part] == "PROPN" or has_capital)):
            break
        first = part
    entity = lemmas[last] if first == last else _spelling(words[first : last + 1])
    return mention._replace(entity=entity, token=last, before=last - first)


def join_names(mentions: Sequence[Mention], words: Sequence[str]) -> tuple[Mention, ...]:
    """The mentions, with "Bank of America" as one, and without those that lie inside a name."""
    inside = {token for m in mentions for token in range(m.token - m.before, m.token)}
    joined: list[Mention] = []
    for mention in mentions:
        if mention.token in inside:
            continue
        head = joined[-1] if joined else None
        if (
            head is not None
            and head.kind == mention.kind == "name"
            and _spelling(words[head.token + 1 : mention.token - mention.before]) == "of"
            and _INSTITUTION.fullmatch(words[head.token].lower())
        ):
            entity = _spelling(words[head.token - head.before : mention.token + 1])
            joined[-1] = head._replace(entity=entity, after=mention.token - head.token)
        else:
            joined.append(mention)
    return tuple(joined)


def full_names(names: Iterable[str]) -> dict[str, str]:
    """For each name that is the end of exactly one longer name, that name.

    Examples:
        >>> full_names(["lovelace", "ada lovelace", "york", "new york"])
        {'lovelace': 'ada lovelace'}
    """
    known = set(names)
    longer = defaultdict(set)
    for name in known:
        words = name.split(" ")
        for cut in range(1, len(words)):
            if not _QUALIFIER.fullmatch(words[cut - 1]):
                longer[" ".join(words[cut:])].add(name)
    longest = {name: longer[name] - longer.keys() for name in known & longer.keys()}
    return {name: min(found) for name, found in longest.items() if len(found) == 1}


def _spelling(words: Sequence[str]) -> str:
    name = " ".join(words).lower().replace(" - ", "-")
    return name[title.end() :] if (title := _TITLE.match(name)) else name
