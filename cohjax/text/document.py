"""Documents as plain immutable data."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import Literal, NamedTuple


class Role(IntEnum):
    """What an entity does in a sentence. Where it does two things, the larger wins."""

    ABSENT = 0
    OTHER = 1
    OBJECT = 2
    SUBJECT = 3


ROLE_SYMBOLS = "-XOS"

MentionKind = Literal["noun", "name", "pronoun", "modifier"]
ListItem = Literal["bullet", "step"]
PassageKind = Literal["heading", "code", "table", "comment", "other"]
Coreference = tuple[tuple[tuple[int, int], ...], ...]


class Mention(NamedTuple):
    """One reference to an entity.

    Attributes:
        entity: A noun's lemma or a whole name, in lower case, or the name of its pronoun or
            coreference group.
        kind: A head noun, a proper name, a pronoun, or a noun that modifies another noun.
        role: Its role in the sentence.
        token: The index of its head in the sentence, or -1 if the source has no tokens.
        before: How many tokens before the head belong to the same name.
        after: How many after it do.
    """

    entity: str
    kind: MentionKind
    role: Role
    token: int
    before: int = 0
    after: int = 0


@dataclass(frozen=True, slots=True)
class Parse:
    """The analysis of one sentence, a tuple for each property of its tokens.

    A sentence that was read with `syntax=False` has only `text`. An entity-grid file gives only
    `mentions`.

    Attributes:
        words: The tokens, in normalised spelling.
        starts: Where each token starts in the sentence's own text.
        ends: Where each token ends there.
        lemmas: Lower-cased lemmas.
        pos: Universal part-of-speech tags.
        tags: Penn Treebank tags.
        morphs: Morphological features, such as `Number=Sing`.
        deps: Dependency labels.
        heads: The index of each token's head. A root is its own head.
        mentions: The references to entities.
        text: The normalised copy of the sentence, which has no list marker and no markup.
    """

    words: tuple[str, ...] = ()
    starts: tuple[int, ...] = ()
    ends: tuple[int, ...] = ()
    lemmas: tuple[str, ...] = ()
    pos: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    morphs: tuple[str, ...] = ()
    deps: tuple[str, ...] = ()
    heads: tuple[int, ...] = ()
    mentions: tuple[Mention, ...] = ()
    text: str = ""

    @property
    def has_syntax(self) -> bool:
        """Whether nothing is left for the parser to do."""
        return bool(self.words or self.mentions or not self.text)

    def span(self, mention: Mention) -> tuple[int, int]:
        """Where a mention that has tokens starts and ends in the sentence's own text."""
        return self.starts[mention.token - mention.before], self.ends[mention.token + mention.after]


@dataclass(frozen=True, slots=True)
class Sentence:
    """A sentence and its place in the source. Models see only its `parse`.

    Attributes:
        text: The user's own characters.
        parse: Its analysis.
        start: Where `text` starts in the document's text.
        paragraph: The number of its paragraph, from 0.
        unmarked: `text` with each character of markup replaced by `normalize.HIDDEN`, or None if
            it has no markup.
        item: `"step"` within a numbered list, `"bullet"` within any other, and otherwise None.
        group: Sentences of a paragraph may change places only if they have the same group.
        tied: Whether it continues a quotation, bracket or emphasis from the sentence before.
        anchored: Whether moving it would damage the text, as with the caption of a code block.
    """

    text: str
    parse: Parse
    start: int = 0
    paragraph: int = 0
    unmarked: str | None = field(default=None, repr=False)
    item: ListItem | None = None
    group: int = 0
    tied: bool = False
    anchored: bool = False


@dataclass(frozen=True, slots=True)
class Passage:
    """Text that is kept but not scored: a heading, a code block, a table.

    Attributes:
        text: The user's own characters.
        start: Where `text` starts in the document's text.
        before: The index of the sentence that follows it.
        kind: What it is. Front matter, maths, HTML and definitions of notes are `"other"`.
        level: A heading's level, from 1 to 6, or 0 if no markup gives one.
    """

    text: str
    start: int
    before: int
    kind: PassageKind = "heading"
    level: int = 0


@dataclass(frozen=True, slots=True)
class Document:
    """A parsed text.

    Attributes:
        id: Its name in results.
        sentences: At least one sentence, in the order given.
        text: The original text, which the sentences' offsets point into.
        headings: Headings and other text that stands between the sentences.
        source: The file, and the line where that helps, for messages.
        pipeline: The spaCy pipeline that parsed it, or None if none did.
        fields: Columns carried through from a table.
        coreference: Groups of (start, end) offsets in `text` that refer to the same thing.
    """

    id: str
    sentences: tuple[Sentence, ...]
    text: str = field(default="", repr=False)
    headings: tuple[Passage, ...] = ()
    source: str = ""
    pipeline: str | None = None
    fields: Mapping[str, str] = field(default_factory=dict, hash=False)
    coreference: Coreference = ()

    def __len__(self) -> int:
        return len(self.sentences)

    def __repr__(self) -> str:
        return f"Document(id={self.id!r}, sentences={len(self)})"

    @property
    def has_syntax(self) -> bool:
        """Whether every sentence has been parsed."""
        return all(sentence.parse.has_syntax for sentence in self.sentences)

    def select(self, indices: Iterable[int]) -> "Document":
        """These sentences, in this order, as one paragraph without headings."""
        sentences, start = [], 0
        for index in indices:
            sentence = self.sentences[index]
            sentences.append(Sentence(sentence.text, sentence.parse, start, 0, sentence.unmarked))
            start += len(sentence.text) + 1
        text = " ".join(sentence.text for sentence in sentences)
        return replace(self, sentences=tuple(sentences), text=text, headings=(), coreference=())
