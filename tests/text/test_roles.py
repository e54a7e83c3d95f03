"""The role rules, on invented sentences: as spaCy parses them, and as a treebank would."""

import pytest

from cohjax.text.document import ROLE_SYMBOLS
from cohjax.text.grid import GridOptions, build_grid
from cohjax.text.reading import as_document, read
from cohjax.text.syntax.roles import find_mentions


def roles(document, **options):
    columns = build_grid(document, GridOptions(**options)).columns()
    return " ".join(f"{entity}:{cells}" for entity, cells in columns.items())


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("The dog chased a ball in the park.", "ball:O dog:S park:X"),
        ("The window was broken by a storm.", "storm:X window:O"),
        ("The baker, a kind man, opened the shop.", "baker:S man:X shop:O"),
        ("The doctor and the nurse carried a bag and a lamp.", "bag:O doctor:S lamp:O nurse:S"),
        ("The wing and the tail were damaged.", "tail:O wing:O"),
        ("She will wash the dishes and clean the sink.", "dish:O sink:O"),
        ("The teacher gave the boy a book.", "book:O boy:O teacher:S"),
        ("There was a fire in the kitchen.", "fire:S kitchen:X"),
        ("The farmer sold 12 of the 40 cows.", "cow:X farmer:S"),
        ("The dog chased another dog.", "dog:S"),
        ("The driver's sister found the fuel tank.", "driver:X sister:S tank:O"),
        ("Mary Ann Evans visited New York.", "mary ann evans:S new york:O"),
        ("Go away!", ""),
    ],
)
def test_roles_from_spacy(sentence, expected):
    assert roles(as_document([sentence])) == expected


def test_options_add_pronouns_and_modifiers_and_merge_names():
    document = as_document(["He showed Alice the fuel tank.", "Robert thanked him."])
    assert roles(document, pronouns=True, modifiers=True, merge_names=True) == (
        "PROPER:OS fuel:X- he:SO tank:O-"
    )


@pytest.mark.parametrize(
    ("tokens", "expected"),
    [
        ("wing/NOUN/nsubj:pass/2 was/AUX/aux:pass/2 bent/VERB/root/2", "wing:noun:O"),
        (
            "cats/NOUN/nsubj/3 and/CCONJ/cc/2 dogs/NOUN/conj/0 ate/VERB/root/3 fish/NOUN/obj/3",
            "cats:noun:S dogs:noun:S fish:noun:O",
        ),
        (
            "Ada/PROPN/nsubj/3 Byron/PROPN/flat/0 poet/NOUN/appos/0 wrote/VERB/root/3",
            "ada byron:name:S poet:noun:X",
        ),
        (
            "wash/VERB/root/0 cups/NOUN/obj/0 and/CCONJ/cc/3 dry/VERB/conj/0 pans/NOUN/obj/3",
            "cups:noun:O pans:noun:O",
        ),
        (
            "oil/NOUN/compound/1 can/NOUN/root/1 of/ADP/case/3 tin/NOUN/nmod/1",
            "oil:modifier:X can:noun:X tin:noun:X",
        ),
        ("runway/NOUN/compound/1 21/NUM/nsubj/2 shut/VERB/root/2", "runway:noun:S"),
        ("5/NUM/nummod/1 %/NOUN/nsubj/2 left/VERB/root/2", ""),
        ("ice/NOUN/conj/1 snow/NOUN/conj/0", "ice:noun:X snow:noun:X"),  # A cycle must not hang.
    ],
)
def test_roles_from_universal_dependencies(tokens, expected):
    words, pos, deps, heads = zip(*(token.split("/") for token in tokens.split()), strict=True)
    found = find_mentions(words, [w.lower() for w in words], pos, deps, list(map(int, heads)))
    assert " ".join(f"{m.entity}:{m.kind}:{ROLE_SYMBOLS[m.role]}" for m in found) == expected


@pytest.mark.parametrize(
    ("tree", "expected"),
    [
        (
            "(S1 (S (NP (NNS Wings)) (VP (AUX were) (VP (VBN bent) (PP (IN by) (NP (NN ice)))))))",
            "ice:X wing:O",
        ),
        ("(S1 (S (NP (NN Ice)) (VP (AUX has) (VP (VBN bent) (NP (NNS wings))))))", "ice:S wing:O"),
        (
            "( (S (NP-SBJ-1 (NP (NNP Ada) (NNP Byron)) (, ,) (NP (DT a) (NN poet)))"
            " (VP (VBD left) (NP (-NONE- *-1)) (NP-TMP (NN today)))))",
            "ada byron:S poet:X today:X",
        ),
        (
            "(ROOT (S (NP (NNS Cats) (CC and) (NNS dogs)) (VP (VP (VBP wash) (NP (NNS cups)))"
            " (CC and) (VP (VBP clean) (NP (NP (NN man) (POS 's)) (NN oil) (NN pan))))))",
            "cat:S cup:O dog:S man:X pan:O",
        ),
        ("(S (NP (EX There)) (VP (VBD was) (NP (DT a) (NN fire))))", "fire:S"),
    ],
)
def test_roles_from_penn_trees(tmp_path, tree, expected):
    (tmp_path / "a.ptb").write_text(tree)
    assert roles(read(tmp_path / "a.ptb")[0]) == expected


def test_a_name_is_whole_and_its_short_form_joins_it():
    document = as_document(
        ["Ada Lovelace left New York.", "Dr. Lovelace saw York.", "The Bank of Spain closed."]
    )
    assert roles(document) == "ada lovelace:SS- bank of spain:--S new york:O-- york:-O-"
    marked = [s.text[slice(*s.parse.span(m))] for s in document.sentences for m in s.parse.mentions]
    assert marked == ["Ada Lovelace", "New York", "Dr. Lovelace", "York", "Bank of Spain"]
