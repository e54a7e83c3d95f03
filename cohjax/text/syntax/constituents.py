"""From Penn Treebank trees to dependencies with spaCy's labels, as far as roles need them."""

from typing import NamedTuple

from nltk import Tree

_ESCAPES = {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}"}
_BE = {"be", "am", "is", "are", "was", "were", "been", "being", "'s", "'re", "'m"}
_GET = {"get", "gets", "got", "gotten", "getting"}
_HAVE_OR_DO = {"have", "has", "had", "having", "'ve", "'d", "do", "does", "did"}
# Charniak's parser tags every auxiliary AUX or AUXG.
_AUXILIARY_TAGS = {
    **dict.fromkeys(("is", "'s", "has", "does"), "VBZ"),
    **dict.fromkeys(("was", "were", "had", "'d", "did"), "VBD"),
    **dict.fromkeys(("been", "done"), "VBN"),
    **dict.fromkeys(("being", "having", "doing"), "VBG"),
    "be": "VB",
}
_VERBS = ("VB", "VBD", "VBG", "VBN", "VBP", "VBZ", "MD")
_NOUNS = ("NN", "NNS", "NNP", "NNPS", "PRP", "NX", "NML")
_NOUN_PHRASES = ("NP", "NX", "NML", "NAC", "WHNP")
_CLAUSES = ("S", "SINV", "SQ", "SBARQ")
_PUNCTUATION = (",", ".", ":", "``", "''", "-LRB-", "-RRB-", "HYPH", "NFP")
_ADVERBIAL = {"TMP", "ADV", "LOC", "EXT", "MNR", "DIR", "VOC"}
# For each phrase, the groups of categories to look for its head in, best first.
_HEADS = {
    **dict.fromkeys(_CLAUSES, (("VP",), _CLAUSES, _VERBS, ("ADJP", "NP"))),
    **dict.fromkeys(("PP", "WHPP"), (("IN", "TO", "VBG", "VBN"), ("PP",))),
    "VP": (_VERBS, ("VP",), ("ADJP", "NP")),
    "SBAR": ((*_CLAUSES, "SBAR"),),
    "ADJP": (("JJ", "JJR", "JJS", "VBN", "VBG", "ADJP"),),
}
_LABELS = {
    **dict.fromkeys(_PUNCTUATION, "punct"),
    **dict.fromkeys(("JJ", "JJR", "JJS", "ADJP", "VBN", "VBG"), "amod"),
    **dict.fromkeys(("RB", "RBR", "RBS", "ADVP", "WHADVP"), "advmod"),
    **dict.fromkeys(("CD", "QP"), "nummod"),
    **{"DT": "det", "PRP$": "poss", "POS": "case", "CC": "cc", "CONJP": "cc", "PP": "prep"},
    **{"IN": "mark", "TO": "aux", "MD": "aux", "PRT": "prt", "S": "ccomp", "SBAR": "ccomp"},
}


class _Phrase(NamedTuple):
    category: str
    functions: frozenset[str]
    head: int


def without_traces(tree: Tree) -> Tree | None:
    """A tree without its empty elements, or None if that is all it has."""
    if any(isinstance(child, str) for child in tree):
        if len(tree) > 1:
            raise ValueError("each word needs a tag of its own")
        return None if tree.label() == "-NONE-" else tree
    children = [kept for child in tree if (kept := without_traces(child)) is not None]
    return Tree(tree.label(), children) if children else None


def to_dependencies(tree: Tree) -> tuple[list[str], list[str], list[str], list[int]]:
    """A tree's words, tags, dependency labels and heads."""
    sentence = _Sentence()
    sentence.add(tree)
    return sentence.words, sentence.tags, sentence.deps, sentence.heads


class _Sentence:
    def __init__(self) -> None:
        self.words: list[str] = []
        self.tags: list[str] = []
        self.deps: list[str] = []
        self.heads: list[int] = []

    def add(self, tree: Tree) -> _Phrase:
        if isinstance(tree[0], str):
            return self._add_word(tree[0], tree.label())
        category, *functions = tree.label().replace("=", "-").split("-")
        children = [self.add(child) for child in tree]
        if category in _NOUN_PHRASES:
            head = self._join_noun_phrase(children)
            functions += ["POS"] * (children[-1].category == "POS")
        else:
            head = self._join(category, children)
        return _Phrase(category, frozenset(functions), head)

    def _add_word(self, word: str, tag: str) -> _Phrase:
        if tag in ("AUX", "AUXG"):
            tag = _AUXILIARY_TAGS.get(word.lower(), "VBP")
        self.heads.append(len(self.words))
        self.words.append(_ESCAPES.get(word, word).replace("\\/", "/"))
        self.tags.append(tag)
        self.deps.append("ROOT")
        return _Phrase(tag, frozenset(), self.heads[-1])

    def _attach(self, child: _Phrase, head: int, label: str | None = None) -> None:
        if child.head != head:
            self.heads[child.head] = head
            self.deps[child.head] = label or _LABELS.get(child.category, "dep")

    def _join_noun_phrase(self, children: list[_Phrase]) -> int:
        """Commas and conjunctions cut it into parts, and the first part with a noun leads."""
        is_list = any(child.category in ("CC", "CONJP") for child in children)
        parts: list[list[_Phrase]] = [[]]
        for child in children:
            has_noun = any(self._can_head(other) for other in parts[-1])
            if has_noun and child.category in ("CC", "CONJP", ",", ":"):
                parts.append([])
            parts[-1].append(child)
        first = self._join_part(parts[0]).head
        for part in parts[1:]:
            if any(self._can_head(child) for child in part):
                self._attach(self._join_part(part), first, "conj" if is_list else "appos")
            else:
                for child in part:
                    self._attach(child, first)
        return first

    def _can_head(self, phrase: _Phrase) -> bool:
        return phrase.category in (*_NOUNS, "NP") and "POS" not in phrase.functions

    def _join_part(self, part: list[_Phrase]) -> _Phrase:
        nouns = [child for child in part if child.category in _NOUNS]
        phrases = [child for child in part if self._can_head(child)]
        words = [child for child in part if child.category not in (*_PUNCTUATION, "POS")]
        head = (nouns[-1:] or phrases[:1] or words[-1:] or part)[0]
        for child in part:
            label = None
            if "POS" in child.functions:
                label = "poss"
            elif child.category in (*_NOUNS, *_NOUN_PHRASES):
                label = "compound" if child.head < head.head else "appos"
            self._attach(child, head.head, label)
        return head

    def _join(self, category: str, children: list[_Phrase]) -> int:
        has_main_verb = any(child.category == "VP" for child in children)
        auxiliaries = [
            child
            for child in children
            if has_main_verb
            and child.category in _VERBS
            and (child.category == "MD" or self._word(child) in _BE | _GET | _HAVE_OR_DO)
        ]
        others = [child for child in children if child not in auxiliaries]
        ranked = [c for group in _HEADS.get(category, ()) for c in others if c.category in group]
        head = (ranked or [c for c in others if c.category not in _PUNCTUATION] or others)[0]
        for child in auxiliaries:
            is_passive = self.tags[head.head] == "VBN" and self._word(child) in _BE | _GET
            self._attach(child, head.head, "auxpass" if is_passive else "aux")
        subject = _subject(category, children, head)
        for child in others:
            label = None
            if child is subject:
                label = self._subject_label(child, head)
            elif child.category == "NP":
                label = self._complement_label(category, child, head)
            elif child.category == head.category != "HYPH":
                label = "conj"
            self._attach(child, head.head, label)
        return head.head

    def _word(self, phrase: _Phrase) -> str:
        return self.words[phrase.head].lower()

    def _subject_label(self, subject: _Phrase, verb: _Phrase) -> str:
        if self.tags[subject.head] == "EX":
            return "expl"
        is_passive = (verb.head, "auxpass") in zip(self.heads, self.deps, strict=True)
        return "nsubjpass" if is_passive else "nsubj"

    def _complement_label(self, parent: str, phrase: _Phrase, head: _Phrase) -> str:
        if parent in ("PP", "WHPP"):
            return "pobj"
        if parent != "VP" or phrase.functions & _ADVERBIAL:
            return "npadvmod"
        return "attr" if "PRD" in phrase.functions or self._word(head) in _BE else "dobj"


def _subject(category: str, children: list[_Phrase], head: _Phrase) -> _Phrase | None:
    if category not in _CLAUSES:
        return None
    phrases = [c for c in children if c.category == "NP" and not c.functions & _ADVERBIAL]
    marked = [phrase for phrase in phrases if "SBJ" in phrase.functions]
    before = [phrase for phrase in phrases if phrase.head < head.head]
    return next(iter(marked or before[-1:] or (phrases if category != "S" else ())), None)
