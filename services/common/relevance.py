"""Orders the passages that FTS5 found. BM25 alone prefers a short passage that repeats one word of a question."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from statistics import fmean

from gateway.common.words import stems

SHARE_OF_BEST = 0.4  # A passage that scores less costs tokens, and misleads a small model.
COMMON = 2000  # Passages. A word in more of them counts a little, but brings no passage by itself.
_COMMON_WEIGHT = 0.1


def stemmed(text: str) -> str:
    """The stems, with a line for each sentence or line."""
    return "\n".join(" ".join(stems(sentence)) for sentence in re.split(r"(?<=[.!?])\s|\n", text))


def weights_of(counts: Mapping[str, int]) -> dict[str, float]:
    """From how many passages hold each stem. Under "" is how many there are."""
    return {
        term: math.log(1 + (counts[""] - found + 0.5) / (found + 0.5)) if found < COMMON else _COMMON_WEIGHT
        for term, found in counts.items()
        if term and found
    }


def relevance(weights: dict[str, float], title: str, body: str) -> tuple[float, set[str]]:
    """With the best sentence. A word of the query counts once if the passage has it, and again if that does."""

    def weight_in(stems: set[str]) -> float:
        return math.fsum(weights[term] for term in weights.keys() & stems)

    sentences = [set(each.split()) for each in (*body.split("\n"), title)]
    best = max(sentences, key=weight_in)
    return weight_in(set().union(*sentences)) + weight_in(best), best


def scores(weights: dict[str, float], passages: Sequence[tuple[str, str]]) -> list[float]:
    """Of titles and bodies. A sentence that many of them repeat, as a template's is, counts for less."""
    matches = [relevance(weights, *each) for each in passages]
    repeats = Counter(stem for _, sentence in matches for stem in sentence)
    varied = [
        score and score * math.sqrt(fmean(1 / repeats[stem] for stem in sentence))
        for score, sentence in matches
    ]
    if varied:  # The closest match leads however often it is repeated, or copies would bury an answer.
        closest = max(range(len(varied)), key=lambda index: (matches[index][0], varied[index]))
        varied[closest] = max(varied) * 1.01
    return varied
