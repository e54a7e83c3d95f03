"""Exchanging parses among processes that each parse a share of the same sentences."""

from collections.abc import Callable, Sequence
from hashlib import sha256

from cohjax.errors import InputError, PipelineError
from cohjax.numerics.cores import Processes
from cohjax.text.document import Document, Parse, Sentence
from cohjax.text.formats.store import decode_block, encode_block


def gather_parses(
    texts: Sequence[str], parse_share: Callable[[], Sequence[Parse]], processes: Processes
) -> list[Parse]:
    """The parse of every text, where process k parses the texts k, k + count, k + 2 count, ...

    Raises:
        PipelineError: In every process if one cannot parse, so that none waits for the others.
        InputError: The processes have different texts.
    """
    digest, block, failure = sha256(repr(texts).encode()).digest(), b"", None
    try:
        block = encode_block([Document("", tuple(Sentence("", p, 0) for p in parse_share()))])
    except PipelineError as error:
        failure = error
    parses = [Parse()] * len(texts)
    for number, message in enumerate(processes.exchange(digest + block)):
        if not message.startswith(digest):
            raise InputError("The processes have read different texts. Give each the same input.")
        if message == digest:
            raise failure or PipelineError(f"Process {number} cannot load the spaCy pipeline.")
        (share,) = decode_block(message.removeprefix(digest))
        parses[number :: processes.count] = [sentence.parse for sentence in share.sentences]
    return parses
