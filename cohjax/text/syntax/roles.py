"""Mentions and their roles, from dependencies with spaCy's or Universal Dependencies' labels."""

import re
from collections.abc import Iterable, Sequence

from cohjax.text.document import Mention, MentionKind, Role
from cohjax.text.syntax.names import join_names, whole_name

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
    "nsubj": Role.SUBJECT,
    **dict.fromkeys(("nsubjpass", "nsubj:pass", "dobj", "obj", "dative", "iobj"), Role.OBJECT),
}
_NOUNS = ("NOUN", "PROPN")
_VERBS = ("VERB", "AUX")
_LABELS = frozenset(
    re.findall(
        r"\w+",
        """acl acomp advcl advmod agent amod appos attr aux auxpass case cc ccomp clf compound conj
        cop csubj csubjpass dative dep det discourse dislocated dobj expl fixed flat goeswith intj
        iobj list mark meta neg nmod nn npadvmod nsubj nsubjpass num nummod obj obl oprd orphan
        parataxis pcomp pobj poss preconj predet prep prt quantmod relcl reparandum vocative
        xcomp""",
    )
)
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
        if deps[token].startswith("flat") and pos[heads[token]] in _NOUNS:
            continue  # In Universal Dependencies, a name hangs from its first word.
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
        mention = Mention(lemmas[token], kind, role, token)
        mentions.append(
            whole_name(mention, words, lemmas, pos, deps, heads) if tag == "PROPN" else mention
        )
    return join_names(mentions, words)


def has_known_labels(deps: Iterable[str]) -> bool:
    """Whether most of these labels are spaCy's English ones or those of Universal Dependencies."""
    labels = [dep.partition(":")[0] for dep in deps if dep.lower() not in ("root", "punct")]
    return 2 * sum(label in _LABELS for label in labels) >= len(labels)


def role_of(token: int, pos: Sequence[str], deps: Sequence[str], heads: Sequence[int]) -> Role:
    """The role of the phrase that a token heads."""
    token = _first_conjunct(token, pos, deps, heads)
    if deps[token] == "attr" and _has_child(heads[token], "expl", deps, heads):
        return Role.SUBJECT  # "There was a fire."
    return _ROLES.get(deps[token]) or _ROLES.get(deps[token].partition(":")[0], Role.OTHER)


def _first_conjunct(
    token: int, pos: Sequence[str], deps: Sequence[str], heads: Sequence[int]
) -> int:
    while deps[token] == "conj" and heads[token] < token and pos[heads[token]] not in _VERBS:
        token = heads[token]
    return token


def _modifies(token: int, words: Sequence[str], deps: Sequence[str], heads: Sequence[int]) -> bool:
    if deps[token] in ("compound", "compound:nn", "nn", "amod"):
        return True
    if deps[token] not in _MAYBE_MODIFIERS or heads[token] <= token:
        return False
    if deps[token] == "npadvmod":
        return words[token + 1] == "-" or deps[heads[token]] == "amod"  # "instrument-rated"
    return not _has_child(token, "case", deps, heads)


def _has_child(token: int, label: str, deps: Sequence[str], heads: Sequence[int]) -> bool:
    return any(head == token and dep == label for head, dep in zip(heads, deps, strict=True))
