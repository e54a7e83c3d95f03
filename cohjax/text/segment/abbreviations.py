"""The English words that tell whether a full stop ends a sentence."""

import re
from enum import Enum, auto


class Abbreviation(Enum):
    """The kinds of abbreviation, by what may follow one within a sentence."""

    TITLE = auto()  # Something always follows: "Dr.", "e.g."
    NAME = auto()  # A name may follow: "J.", "U.S.", "Inc."
    LABEL = auto()  # A number may follow: "No.", "Fig.", "Jan."
    UNIT = auto()  # A capital seldom follows: "p.m.", "lbs.", "etc."


_KINDS = {
    Abbreviation.TITLE: r"(?-i:Ms)|mrs?|messrs|mlle|mme|dr|prof|capt|sgt|lt|mt|vs|cf|viz|e\.g|i\.e",
    Abbreviation.UNIT: r"[ap]\.m|etc|(?-i:ms|ft|st)|lbs?|oz|hrs?|mins?|secs|gals?|deg|mi|kts?|yrs?",
    Abbreviation.LABEL: r"nos?|vols?|pp|figs?|eqs?|eqn|sec|ch|chap|para|refs?|ver|ext|tel|approx|ca"
    r"|jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec|max|avg|est|incl|resp|misc|temp|sq|cu",
    Abbreviation.NAME: r"(?:[a-z]{1,2}\.)+[a-z]|[a-z]|ms|st|ft|col|gen|sen|rep|gov|rev|hon|pres|maj"
    r"|adm|cmdr|jr|sr|al|eds?|inc|ltd|co|corp|bros|ave|blvd|rd|dept|univ|assn|calif|fla",
}
_ABBREVIATION = re.compile(
    r"""(?<![^\s(\["'\u201c\u2018\u2013\u2014\u200b])(?<!\w')(?:"""
    + "|".join(f"(?P<{kind.name}>{words})" for kind, words in _KINDS.items())
    + r")[ ]?\.$",
    re.IGNORECASE,
)

# These open a sentence, and are never the second part of a dotted name such as `time.After`.
SURE_OPENERS = (
    "The|An?|This|These|That|Those|There|He|She|It|They|We|I|You|His|Her|Its|Their|Our|However|"
    "According|During|But|In|On|At|Although|Several|Nobody"
)
# With a capital, these open a sentence and are seldom part of a name.
OPENERS = SURE_OPENERS + (
    "|As|After|Before|When|While|Where|What|Why|How|Who|If|Though|Because|Since|"
    "Then|Thus|Yet|So|And|Or|Also|For|From|With|Without|By|To|Of|Some|Many|Most|Both|Each|Every|"
    "All|No|Not|None|Nothing|One|Two|Such|Other|Others|Another|My|Your|Here|Now|Later|"
    "Today|Once|Upon|Despite|Instead|Meanwhile|Moreover|Therefore|Please|See|Do|Does|Did|Is|Are|"
    "Yes|Well|Oh|[A-Z][a-z]+ly(?=,)"
)


def abbreviation(text: str) -> Abbreviation | None:
    """The kind of abbreviation that a text ends in, full stop included, if it ends in one."""
    match = _ABBREVIATION.search(text, max(0, len(text) - 12))
    return Abbreviation[match.lastgroup] if match and match.lastgroup else None
