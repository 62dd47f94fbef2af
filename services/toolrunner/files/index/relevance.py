"""Orders the passages that FTS5 found. BM25 alone prefers a short passage that repeats one word of a question."""

import math
import re

from gateway.common.words import stems


def stemmed(text: str) -> str:
    """The stems, with a line for each sentence or line."""
    return "\n".join(" ".join(stems(sentence)) for sentence in re.split(r"(?<=[.!?])\s|\n", text))


def rarity(found: int, total: int) -> float:
    return math.log(1 + (total - found + 0.5) / (found + 0.5))


def relevance(weights: dict[str, float], title: str, body: str) -> float:
    """Each word of the query counts once if the passage has it, and again if it is in the best sentence."""

    def weight_in(text: str) -> float:
        return sum(weights[term] for term in weights.keys() & text.split())

    return weight_in(f"{title} {body}") + max(map(weight_in, (title, *body.split("\n"))))
