"""Mentions and their roles, from dependencies with spaCy's or Universal Dependencies' labels."""

from collections.abc import Sequence

from cohjax.text.document import Mention, MentionKind, Role

PRONOUN_GROUPS = {
    form: forms[0]
    for forms in (
        ("i", "me", "my", "mine", "myself"),
        ("you", "your", "yours", "yourself", "yourselves"),
        ("he", "him", "his", "himself"),
        ("she", "her", "hers", "herself"),
        ("it", "its", "itself"),
        ("we", "us", "our", "ours", "ourselves"),
        ("they", "them", "their", "theirs", "themselves"),
    )
    for form in forms
}

_ROLES = {
    **dict.fromkeys(("nsubj", "nsubj:outer"), Role.SUBJECT),
    **dict.fromkeys(("nsubjpass", "nsubj:pass", "dobj", "obj", "dative", "iobj"), Role.OBJECT),
}
_NOUNS = ("NOUN", "PROPN")
_VERBS = ("VERB", "AUX")
# In Universal Dependencies, a name hangs from its first word by these.
_NAME_PARTS = ("flat", "flat:name", "flat:foreign")
# These also label prepositional phrases or adverbials, so the label alone does not decide.
_MAYBE_MODIFIERS = ("nmod", "nmod:desc", "npadvmod")


def find_mentions(
    words: Sequence[str],
    lemmas: Sequence[str],
    pos: Sequence[str],
    deps: Sequence[str],
    heads: Sequence[int],
) -> tuple[Mention, ...]:
    """The mentions in one sentence. The arguments are the fields of its `Parse`."""
    mentions = []
    for token, tag in enumerate(pos):
        if tag == "PRON":
            if group := PRONOUN_GROUPS.get(words[token].lower()):
                mentions.append(Mention(group, "pronoun", role_of(token, pos, deps, heads), token))
            continue
        if tag not in _NOUNS or not any(map(str.isalpha, words[token])):
            continue
        if deps[token] in _NAME_PARTS and pos[heads[token]] in _NOUNS:
            continue
        kind: MentionKind = "name" if tag == "PROPN" else "noun"
        first = _first_conjunct(token, pos, deps, heads)
        head = heads[first]
        if not _modifies(first, words, deps, heads):
            role = role_of(first, pos, deps, heads)
        elif pos[head] == "NUM" and head == token + 1:
            # In "runway 21" the noun stands for the phrase, even if the parser chose the number.
            role = role_of(head, pos, deps, heads)
        elif tag == pos[head] == "PROPN":
            continue
        else:
            kind, role = "modifier", Role.OTHER
        last = _last_word_of_name(token, pos, deps, heads) if tag == "PROPN" else token
        mentions.append(Mention(lemmas[last], kind, role, last))
    return tuple(mentions)


def role_of(token: int, pos: Sequence[str], deps: Sequence[str], heads: Sequence[int]) -> Role:
    """The role of the phrase that a token heads."""
    token = _first_conjunct(token, pos, deps, heads)
    if deps[token] == "attr" and _has_child(heads[token], "expl", deps, heads):
        return Role.SUBJECT  # "There was a fire."
    return _ROLES.get(deps[token], Role.OTHER)


def _first_conjunct(
    token: int, pos: Sequence[str], deps: Sequence[str], heads: Sequence[int]
) -> int:
    while deps[token] == "conj" and heads[token] < token and pos[heads[token]] not in _VERBS:
        token = heads[token]
    return token


def _modifies(token: int, words: Sequence[str], deps: Sequence[str], heads: Sequence[int]) -> bool:
    if deps[token] in ("compound", "amod"):
        return True
    if deps[token] not in _MAYBE_MODIFIERS or heads[token] <= token:
        return False
    if deps[token] == "npadvmod":
        return words[token + 1] == "-" or deps[heads[token]] == "amod"  # "instrument-rated"
    return not _has_child(token, "case", deps, heads)


def _last_word_of_name(
    token: int, pos: Sequence[str], deps: Sequence[str], heads: Sequence[int]
) -> int:
    """A name goes by its last word under either labelling, so "Ada Lovelace" meets "Lovelace"."""
    for part in range(len(deps) - 1, token, -1):
        if heads[part] == token and deps[part] in _NAME_PARTS and pos[part] == "PROPN":
            return part
    return token


def _has_child(token: int, label: str, deps: Sequence[str], heads: Sequence[int]) -> bool:
    return any(head == token and dep == label for head, dep in zip(heads, deps, strict=True))
