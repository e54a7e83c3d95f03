"""Where prose breaks into sentences. Rules decide, so splitting never waits for a parser."""

import re
from collections.abc import Iterator

from cohjax.text.draft import Offsets, Split
from cohjax.text.limits import MAX_SENTENCE_CHARACTERS
from cohjax.text.normalize import CLOSERS, HIDDEN, NOTE
from cohjax.text.segment.abbreviations import OPENERS, SURE_OPENERS, Abbreviation, abbreviation
from cohjax.text.segment.enclosures import Stretches

_BREAKS = r"\r\n\f\x85\u2028\u2029"
_INVISIBLE = rf"{HIDDEN}\u200c-\u200f\u2060\ufeff"
# Closing marks and notes stay with the sentence that they follow.
_TAIL = rf"(?:[{re.escape(CLOSERS)}*_{_INVISIBLE}]|{NOTE}|\s(?:''|[)\u201d])(?!\S))*+"
_STOP = re.compile(
    rf"""(?P<stop>(?<![.!?\u2026])(?<!\.[ ](?=\.))[.!?\u2026]++(?:[ ]\.(?!\w))*+
          | :(?=[ ]1[.)][ ][A-Z]))
        (?P<tail>{_TAIL}(?:[ ]\[(?:\.\.\.|\u2026)\])?+) (?P<gap>\s*+)
        (?=(?P<lead>(?:{HIDDEN}++|[\W_]){{0,12}}+)(?P<next>\w))""",
    re.VERBOSE,
)
_CLOSED = re.compile(rf"[.!?\u2026]{_TAIL}[\s{HIDDEN}]*+$")
_LINE_BREAK = re.compile(rf"(?<!\s)(?P<gap>[^\S{_BREAKS}]*+[{_BREAKS}]\s*+)")
_OPENER = re.compile(rf"(?:{OPENERS})[\s,'\u2019{HIDDEN}]")
_SURE_OPENER = re.compile(rf"(?:{SURE_OPENERS}|{SURE_OPENERS.upper()})[\s,]")
_SUBJECT = re.compile(r"(?:the|he|she|it|they|we|i|this|these|there)\s", re.IGNORECASE)
_SPEAKER = re.compile(
    r"(?:(?!The\s)[A-Z][\w.'\u2019-]*\s+){1,4}(?:\w+ly\s+)?(?:had\s+|would\s+)?"
    r"(?:said|says?|cried|cries|replie[sd]|told|tells|wrote|writes|thought|began|went on|"
    r"(?:ask|answer|shout|yell|scream|call|whisper|murmur|mutter|exclaim|demand|add|wonder|repeat|"
    r"insist|respond|retort|warn|plead|gasp|sigh|laugh|growl|roar|snap|beg|want)(?:s|[pg]?ed)|"
    r"(?:inquire|enquire|continue|declare|urge|venture|observe|interrupte)[sd])\b"
)
# The number of a list item is no sentence.
_LABEL = re.compile(r"\W*(?:[a-z]|[ivx]+|\d{1,3}(?:\.\d+)*)?\W*")
_CAMEL_CASE = re.compile(r"[a-z]+[A-Z]")
_FRONTED_TIME = re.compile(r"(?:At|On|By|Around|About|After|Before|From|Until)\s.{,24}", re.DOTALL)
_TIME_NAME = re.compile(r"[A-Z]{2}|\w+day|Eastern|Central|Mountain|Pacific|Greenwich|Local")
_NUMBERED_PART = re.compile(r"[A-Z]{1,4}\d*\b(?<!\bI)(?<!\bA)")
# Two words with a stop between them, and nothing that a URL, an address or a path has.
_GLUED = re.compile(
    r"""(?:^|\s)[("'\u201c]?(?:[^\W_][\w'\u2019-]*[^\W_]|\d)[)\]"'\u201d\u2019]?$"""
)
_INLINE_MARKER = re.compile(r"(?:\d{1,2}[.)]|\(\d{1,2}\)|\(?[a-z]\))\s+(?=\W?[^\W\d])")


def is_closed(text: str) -> bool:
    """Whether a text ends as a sentence does."""
    return bool(_CLOSED.search(text.rstrip(HIDDEN + " ")[-200:]))


def find_sentences(
    text: str, start: int, end: int, split: Split, atoms: Stretches
) -> Iterator[tuple[Offsets, bool]]:
    """The sentences of a stretch, each with whether a number before it makes it a step.

    Between them they hold all of the stretch but white space and such numbers.
    """
    stretch = _Stretch(text[start:end])
    first, is_step = 0, False
    for match in (_LINE_BREAK if split == "lines" else _STOP).finditer(stretch.text):
        length = match.start() - first
        if length > MAX_SENTENCE_CHARACTERS and (
            length - stretch.text.count(HIDDEN, first, match.start()) > MAX_SENTENCE_CHARACTERS
        ):
            break  # The caller refuses this sentence, wherever it ends.
        if length <= 0 or start + match.start("gap") in atoms:
            continue
        if split == "lines" or stretch.ends_sentence(
            match, first, start + match.end("lead") in atoms
        ):
            yield (start + first, start + match.start("gap")), is_step
            marker = _INLINE_MARKER.match(stretch.text, match.end()) if split == "prose" else None
            first, is_step = (marker or match).end(), bool(marker)
    yield (start + first, end), is_step


class _Stretch:
    """A paragraph or a list item, and the habits of its writer."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.is_uncased = text.isupper() or text.islower()
        self.is_wrapped = not all(map(is_closed, map(str.rstrip, text.splitlines()[:-1])))
        self.omits_spaces = not re.search(r"[.!?]\s+[A-Z]", text) and bool(
            re.search(rf"\w\w\.{_SURE_OPENER.pattern}", text)
        )

    def ends_sentence(self, match: re.Match[str], first: int, precedes_code: bool) -> bool:
        """Whether the sentence that starts at `first` ends at this stop."""
        stop, tail = match["stop"], match["tail"]
        if stop == ":":
            return True
        before = self.text[max(first, match.start() - 60) : match.end("stop")]
        after = self.text[match.start("next") : match.start("next") + 80]
        kind = abbreviation(before)
        if kind is Abbreviation.TITLE or (len(before) < 12 and _LABEL.fullmatch(before)):
            return False
        if not match["gap"]:
            return kind is None and self._lacks_only_a_space(match, before, after)
        if match["lead"].startswith((",", ";", ")", "]")):
            return False
        is_quoted = any(mark in tail for mark in "\"'\u201d\u2019\u00bb")
        if stop[-1] in "!?" and is_quoted and not match["lead"] and _SPEAKER.match(after):
            return False
        is_ellipsis = stop.count(".") > 2 or "\u2026" in stop
        if _LINE_BREAK.fullmatch(match["gap"]):
            runs_on = after[0].islower() and not self.is_uncased and not precedes_code
            if not self.is_wrapped and (not runs_on or (stop == "." and not kind and not tail)):
                return True
        if self.is_uncased:
            if kind or is_ellipsis:
                return len(before.split()) > 6 and bool(_SUBJECT.match(after))
            return stop == "." or not tail.strip(HIDDEN)
        if kind or is_ellipsis:
            return _follows_abbreviation(kind, before, after)
        if after[0].islower():
            if tail.strip(HIDDEN):
                return False
            if stop != ".":
                return bool(re.search(r"\s[a-z]+[!?]$", before))  # But "Yahoo! grew".
            # A short word before it may be an abbreviation that is not listed.
            is_whole = precedes_code or re.search(rf"(?:\w{{6}}|[{HIDDEN})`])\.$", before)
            return bool(is_whole or _SUBJECT.match(after) or _CAMEL_CASE.match(after))
        return not (stop != "." and match["lead"] == "(" and not after[0].isalpha())

    def _lacks_only_a_space(self, match: re.Match[str], before: str, after: str) -> bool:
        if match["lead"] or len(match["stop"]) > 1 or not _GLUED.search(before[:-1]):
            return False
        if _SURE_OPENER.match(after):
            return True
        is_plain = before[-2].islower() and re.match(r"[A-Z][a-z]+,?\s", after)
        return bool(is_plain and (self.omits_spaces or match["tail"].strip(HIDDEN + "*_")))


def _follows_abbreviation(kind: Abbreviation | None, before: str, after: str) -> bool:
    """Whether a new sentence follows an abbreviation or, without a kind, an ellipsis."""
    if kind is Abbreviation.UNIT and _FRONTED_TIME.fullmatch(before):
        return False
    if _OPENER.match(after):
        return True
    if kind is Abbreviation.UNIT:
        return after[0].isupper() and not _TIME_NAME.match(after)
    if kind is None:
        # Spaced dots leave words out of a quotation, where dots after a word let it trail off.
        return bool(re.search(r"[a-z](?:\.{3,}|\u2026)$", before) and re.match("[A-Z][a-z]", after))
    return kind is Abbreviation.LABEL and after[0].isupper() and not _NUMBERED_PART.match(after)
