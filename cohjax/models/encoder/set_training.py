"""Teaching a set reader to order texts: first general prose, and then the user's corpus."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from cohjax.models.encoder.fine_tuning import Schedule, fine_tune
from cohjax.models.encoder.packing import pack
from cohjax.models.encoder.pretrained import Pretrained
from cohjax.models.encoder.set_reader import TOKENS_PER_SLOT, SetReader, fitted, make_row
from cohjax.models.estimator import Training
from cohjax.models.folds import PASSAGE_SENTENCES, passages
from cohjax.models.pairs.training import ordering_loss
from cohjax.text.document import Document

_LEARNING_RATE, _HEAD_LEARNING_RATE = 2e-3, 2e-3
_EPOCHS, _MOST_ROWS = 5, 6000
# A batch has four rows, but two if all the epochs together have fewer rows than this.
_FEW_ROWS = 2000
# Half of the time, a text loses this share of its sentences, so that it is not learned by heart.
_DROPPED = 0.2

# The tokens of each of a text's sentences.
_Text = list[list[int]]


def tune_set_reader(
    base: Pretrained, documents: Sequence[Document], training: Training, stage: str
) -> SetReader:
    """Train for a few epochs, or for part of one on a huge corpus."""
    rng, texts = np.random.default_rng(training.seed), _tokenised(base, documents)
    rows: list[list[_Text]] = []
    for _ in range(_EPOCHS):
        if len(rows) < _MOST_ROWS:
            epoch = _rows([_thinned(text, rng) for text in texts], rng)
            # Rows come sorted by length, so they are shuffled before any are cut off.
            rows += [epoch[index] for index in rng.permutation(len(epoch))]
    return _train(base, rows[:_MOST_ROWS], training, stage)


def pretrain_set_reader(
    base: Pretrained, documents: Sequence[Document], training: Training
) -> SetReader:
    """Train on each text once."""
    rows = _rows(_tokenised(base, documents), np.random.default_rng(training.seed))
    return _train(base, rows, training, "Pretraining the set reader")


def _tokenised(base: Pretrained, documents: Sequence[Document]) -> list[_Text]:
    return [base.tokenizer([s.parse.text for s in document.sentences]) for document in documents]


def _thinned(text: _Text, rng: np.random.Generator) -> _Text:
    dropped = rng.choice([0, _DROPPED])
    return [sentence for sentence in text if rng.random() >= dropped]


def _rows(texts: Sequence[_Text], rng: np.random.Generator) -> list[list[_Text]]:
    """The texts' passages, packed into rows."""
    pieces = [
        fitted(text[span.start : span.stop], PASSAGE_SENTENCES)
        for text in texts
        for span in passages(len(text), 1, rng)
    ]
    # A text of short sentences still takes a slot for each, so its tokens count for that many.
    sizes = [max(sum(len(s) + 2 for s in t), TOKENS_PER_SLOT * len(t)) for t in pieces]
    rows = pack(sizes, PASSAGE_SENTENCES * TOKENS_PER_SLOT)
    return [[pieces[index] for index in row] for row in rows]


def _train(base: Pretrained, rows: list[list[_Text]], training: Training, stage: str) -> SetReader:
    reader = base.set_reader or SetReader.of(base.transformer, np.random.default_rng(training.seed))
    if not rows:
        return reader
    batch = 2 if len(rows) < _FEW_ROWS else 4
    # A wider encoder needs smaller steps.
    rate = _LEARNING_RATE * min(384 / base.transformer.width, 1)
    return fine_tune(
        reader,
        ordering_loss,
        rows,
        partial(make_row, tokenizer=base.tokenizer, slots=PASSAGE_SENTENCES),
        Schedule(-(-len(rows) // batch), batch, rate, _HEAD_LEARNING_RATE, muon=True),
        training,
        stage,
    )
