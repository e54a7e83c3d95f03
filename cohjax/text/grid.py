"""Entity grids: what role each entity has in each sentence."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Int

from cohjax.render import html
from cohjax.text.document import ROLE_SYMBOLS, Document, Mention, Parse

NAME_WORD = "PROPER"
MAX_SALIENCE = 4


@dataclass(frozen=True)
class GridOptions:
    """Which mentions get a column.

    Attributes:
        merge_names: Put all proper names in one column, as the paper does. Otherwise each name
            has its own, and they share statistics.
        pronouns: Give each group of pronouns (he, him, his) a column.
        modifiers: Count a noun that modifies another ("fuel" in "fuel tank") as a mention.
    """

    merge_names: bool = False
    pronouns: bool = False
    modifiers: bool = False

    def mentions(self, parse: Parse) -> list[Mention]:
        """The mentions that count under these options."""
        return [
            mention
            for mention in parse.mentions
            if (self.pronouns or mention.kind != "pronoun")
            and (self.modifiers or mention.kind != "modifier")
        ]

    def column(self, mention: Mention) -> str:
        """The name of the column that a mention belongs to."""
        return NAME_WORD if self.merge_names and mention.kind == "name" else mention.entity


@dataclass(frozen=True, eq=False)
class Grid:
    """An entity grid. Columns are in alphabetical order, which says nothing of the text's order.

    Attributes:
        entities: Each column's name.
        words: The word that a model sees for each column: its name, or `PROPER` for a name.
        roles: The `Role` of each entity in each sentence.
    """

    entities: tuple[str, ...]
    words: tuple[str, ...]
    roles: Int[np.ndarray, "sentences entities"]

    @property
    def salience(self) -> Int[np.ndarray, " entities"]:
        """The number of sentences that mention each entity, capped at 4."""
        return np.minimum(np.count_nonzero(self.roles, axis=0), MAX_SALIENCE)

    def columns(self) -> dict[str, str]:
        """Each entity's roles, a character a sentence, such as `"XO--"`."""
        return {
            entity: "".join(ROLE_SYMBOLS[role] for role in column)
            for entity, column in zip(self.entities, self.roles.T.tolist(), strict=True)
        }

    def _repr_html_(self) -> str:
        return html.render("grid", columns=self.columns(), sentences=len(self.roles))


def build_grid(document: Document, options: GridOptions) -> Grid:
    """Derive a document's grid from its mentions."""
    cells: dict[tuple[int, str], int] = {}
    common_nouns = set()
    for row, sentence in enumerate(document.sentences):
        for mention in options.mentions(sentence.parse):
            entity = options.column(mention)
            cells[row, entity] = max(mention.role, cells.get((row, entity), 0))
            if mention.kind != "name":
                common_nouns.add(entity)
    entities = tuple(sorted({entity for _, entity in cells}))
    column_of = {entity: column for column, entity in enumerate(entities)}
    roles = np.zeros((len(document), len(entities)), np.int8)
    for (row, entity), role in cells.items():
        roles[row, column_of[entity]] = role
    words = tuple(entity if entity in common_nouns else NAME_WORD for entity in entities)
    return Grid(entities, words, roles)


def other_words(parse: Parse, options: GridOptions) -> list[str]:
    """A sentence's lower-cased words that head no mention. Numbers and punctuation are dropped."""
    heads = {mention.token for mention in options.mentions(parse)}
    return [
        word.lower()
        for index, (word, pos) in enumerate(zip(parse.words, parse.pos, strict=True))
        if index not in heads and pos not in ("NUM", "PUNCT", "SPACE")
    ]
