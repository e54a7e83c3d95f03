"""The models' formulas, transcribed plainly in float64, and generated documents to try them on."""

import math
from collections import Counter, defaultdict
from itertools import product

import numpy as np

from cohjax.inference.chains import Chain
from cohjax.inference.gibbs import TopicState
from cohjax.models.topic.counts import TopicCounts
from cohjax.models.topic.estimator import Smoothing
from cohjax.models.topic_corpus import TopicCorpus
from cohjax.text.document import Document, Mention, Parse, Role, Sentence
from cohjax.text.grid import GridOptions

ROLES = {"-": Role.ABSENT, "X": Role.OTHER, "O": Role.OBJECT, "S": Role.SUBJECT}


def sentence_of(cells, words=()):
    """A sentence from {entity: role symbol}. Capitalised entities are names."""
    mentions = tuple(
        Mention(entity.lower(), "name" if entity[0].isupper() else "noun", ROLES[role], -1)
        for entity, role in cells.items()
        if role != "-"
    )
    parse = Parse(words=tuple(words), pos=("VERB",) * len(words), mentions=mentions)
    return Sentence(f"{cells} {words}", parse)


def document_of(columns):
    """A document from {entity: a role symbol for each sentence}."""
    rows = zip(*columns.values(), strict=True)
    return Document(
        "grid", tuple(sentence_of(dict(zip(columns, row, strict=True))) for row in rows)
    )


def random_document(rng, sentences, entities=10, vocabulary=12):
    names = [f"Name{i}" if i % 4 == 3 else f"noun{i}" for i in range(entities)]
    rates = rng.choice([0.05, 0.15, 0.5], entities) * min(1, 12 / entities)
    rows = []
    for _ in range(sentences):
        cells = {
            n: str(rng.choice(list("XOS")))
            for n, r in zip(names, rates, strict=True)
            if rng.random() < r
        }
        rows.append(
            sentence_of(cells, [f"w{i}" for i in rng.integers(vocabulary, size=rng.integers(6))])
        )
    return Document("random", tuple(rows))


def columns_of(document, order=None):
    """{(entity, the word that a model sees): its role symbols}."""
    order = range(len(document)) if order is None else order
    columns = defaultdict(lambda: ["-"] * len(document))
    for row, index in enumerate(order):
        for mention in document.sentences[index].parse.mentions:
            word = "PROPER" if mention.kind == "name" else mention.entity
            columns[mention.entity, word][row] = "-XOS"[mention.role]
    return {key: "".join(roles) for key, roles in columns.items()}


def salience(column):
    return min(4, len(column) - column.count("-"))


def known_at(columns, row):
    """(word, context, role) of each entity that an earlier sentence mentions."""
    return [
        (word, (salience(column), ("--" + column)[row : row + 2]), column[row])
        for (_, word), column in columns.items()
        if column[:row].strip("-")
    ]


def naive_cells(columns):
    for column in columns.values():
        for row, role in enumerate(column):
            yield (salience(column), ("^^" + column)[row : row + 2]), role


def naive_score(training, document, order):
    cells = [cell for own in training for cell in naive_cells(columns_of(own))]
    joint, contexts = Counter(cells), Counter(context for context, _ in cells)
    return sum(
        math.log((joint[context, role] + 1) / (contexts[context] + 4))
        for context, role in naive_cells(columns_of(document, order))
    )


def chances_at(columns, row, relaxed):
    """(word, context, role, whether it took the role) for each chance of a known entity."""
    known = known_at(columns, row)
    if not relaxed:
        return [
            (word, context, role, role == own) for word, context, own in known for role in "-XOS"
        ]
    return [
        (word, context, role, rival == filler)
        for filler, (_, _, role) in enumerate(known)
        if role != "-"
        for rival, (word, context, _) in enumerate(known)
    ]


def context_rate(training, relaxed):
    hits, chances = Counter(), Counter()
    for document in training:
        for row in range(len(document)):
            for _, context, role, hit in chances_at(columns_of(document), row, relaxed):
                hits[context, role] += hit
                chances[context, role] += 1
    return lambda context, role: (
        (hits[context, role] + 1) / (chances[context, role] + (2 if relaxed else 4))
    )


def log_known(columns, row, rate, relaxed):
    """The log probability of a sentence's known entities, given rate(word, context, role)."""
    known = known_at(columns, row)
    if not relaxed:
        return sum(math.log(rate(*entity)) for entity in known)
    return sum(
        math.log(rate(word, context, role) / sum(rate(w, c, role) for w, c, _ in known))
        for word, context, role in known
        if role != "-"
    )


def relaxed_score(training, document, order):
    rate, columns = context_rate(training, True), columns_of(document, order)
    return sum(
        log_known(columns, row, lambda _, c, r: rate(c, r), True) for row in range(len(order))
    )


def bags_at(document, order, columns, row):
    """A sentence's other words, and the words of its new entities."""
    new = [
        word
        for (_, word), column in columns.items()
        if column[row] != "-" and not column[:row].strip("-")
    ]
    return list(document.sentences[order[row]].parse.words), new


def hmm_score(log_emissions, transitions, viterbi):
    """By enumerating the paths of topics. State 0 starts and ends them."""
    scores = [
        sum(math.log(transitions[a][b]) for a, b in zip((0, *path), (*path, 0), strict=True))
        + sum(row[topic] for row, topic in zip(log_emissions, path, strict=True))
        for path in product(range(1, len(transitions)), repeat=len(log_emissions))
    ]
    return max(scores) if viterbi else np.logaddexp.reduce(scores)


class PlainChain:
    """One frozen chain of the topic model.

    Args:
        training: The documents.
        topics: The topic of each of their sentences, from 1.
        tables: tables(model, word, topic, customers) gives a Pitman-Yor table count.
        dish_tables: The transition tables of the end and of each topic.
    """

    def __init__(self, training, topics, tables, dish_tables, alpha, gamma, smoothing, relaxed):
        self.smoothing, self.relaxed = smoothing, relaxed
        self.prior = context_rate(training, relaxed)
        self.customers, self.hits, self.chances = (Counter(), Counter()), Counter(), Counter()
        moves, topics = Counter(), iter(topics)
        for document in training:
            columns, path = columns_of(document), [next(topics) for _ in document.sentences]
            moves.update(zip((0, *path), (*path, 0), strict=True))
            for row, topic in enumerate(path):
                for model, bag in enumerate(bags_at(document, range(len(path)), columns, row)):
                    self.customers[model].update((word, topic) for word in bag)
                for word, context, role, hit in chances_at(columns, row, relaxed):
                    self.hits[word, context, role, topic] += hit
                    self.chances[word, context, role, topic] += 1
        self.tables = [
            Counter({cell: tables(model, *cell, n) for cell, n in own.items()})
            for model, own in enumerate(self.customers)
        ]
        # The last state stands for all unseen topics.
        weights = np.append(dish_tables, gamma) / (sum(dish_tables) + gamma)
        alpha *= smoothing.transitions
        counts = np.array([[moves[a, b] for b in range(len(weights))] for a in range(len(weights))])
        self.transitions = (counts + alpha * weights) / (counts.sum(axis=1, keepdims=True) + alpha)

    def word(self, model, word, topic, vocabulary):
        theta = (self.smoothing.words, self.smoothing.entities)[model]
        customers, tables = self.customers[model], self.tables[model]
        types = {own for own, _ in tables}
        at_root = sum(n for (own, _), n in tables.items() if own == word)
        unseen = (100 + 0.5 * len(types)) / (vocabulary + 1)
        corpus = (at_root - 0.5 if at_root else unseen) / (100 + sum(tables.values()))
        n, t = (
            sum(v for (_, own), v in counts.items() if own == topic)
            for counts in (customers, tables)
        )
        return (customers[word, topic] - 0.5 * tables[word, topic] + (theta + 0.5 * t) * corpus) / (
            theta + n
        )

    def log_emissions(self, document, order):
        columns, theta = columns_of(document, order), self.smoothing.grid
        sizes = [len({word for word, _ in own}) for own in self.customers]

        def emission(row, topic):
            def rate(word, context, role):
                key = (word, context, role, topic)
                return (self.hits[key] + theta * self.prior(context, role)) / (
                    self.chances[key] + theta
                )

            bags = enumerate(bags_at(document, order, columns, row))
            words = sum(
                math.log(self.word(m, word, topic, sizes[m])) for m, bag in bags for word in bag
            )
            return words + log_known(columns, row, rate, self.relaxed)

        return [
            [emission(row, topic) for topic in range(len(self.transitions))]
            for row in range(len(order))
        ]

    def score(self, document, order, viterbi):
        return hmm_score(self.log_emissions(document, order), self.transitions, viterbi)


def frozen_model(kind, training, viterbi, chains=2):
    """Chains with made-up topics and tables, as cohjax holds them and as the formulas do."""
    corpus = TopicCorpus.of(training, GridOptions(), relaxed=kind.relaxed)
    smoothing, rng = (
        Smoothing(words=7.0, entities=3.0, grid=2.0, transitions=1.5),
        np.random.default_rng(1),
    )
    sampled, formulas = [], []
    for topics, alpha, gamma in ((2, 1.0, 2.0), (3, 4.0, 0.5))[:chains]:
        drawn = rng.integers(1, topics + 1, corpus.lengths.sum())
        dish_tables = np.arange(2.0, topics + 3)
        formula = PlainChain(
            training,
            drawn,
            lambda m, w, k, n: 1 + (n - 1) // (1 + k),
            dish_tables,
            alpha,
            gamma,
            smoothing,
            kind.relaxed,
        )
        tables = [
            [formula.tables[model][word, topic] for topic in range(topics + 1)]
            for model, vocabulary in enumerate(corpus.vocabularies)
            for word in vocabulary
        ]
        sampled.append(
            Chain(TopicState(np.append(0, drawn), np.array(tables), dish_tables), alpha, gamma)
        )
        formulas.append(formula)
    model = kind(
        GridOptions(), None, TopicCounts.freeze(corpus, sampled), smoothing, 1.0, viterbi, {}
    )
    return model.smoothed(smoothing), formulas
