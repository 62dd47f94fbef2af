"""search_notes through a real toolrunner: 100 questions over 2,000 mixed files, then over ten times as many.

A model wrote the questions, and the one sentence that answers each. That sentence stands among others in a
file whose name says nothing. Every file also borrows words from the questions and answers, so that no word
alone gives an answer away. Tune on the first, third, fifth... question only.
"""

import random
import re
import statistics
import tempfile
import time
from pathlib import Path

from tests.processes import Installation
from tests.toolrunner.client import Client
from tests.toolrunner.files.documents import samples

SIZES = (2000, 20_000)
PAIRS = [
    line.split("\t") for line in Path(__file__).with_name("search_questions.tsv").read_text().splitlines()
]
SENTENCES = {
    False: [
        "We talked about the {} and the {} but did not decide what to do.",
        "Remember to ask how much the {} will cost, and when it is due.",
        "Spent the morning on the {}; the rest can wait for a day or two.",
        "It is not clear who has the {} or where it was left last time.",
        "My list for this week: {}, {}, and a call to the office.",
    ],
    True: [
        "Обсуждали вечером: {} и {}, но пока ничего не решили.",
        "Узнать, сколько стоит и когда будет готово: {}.",
        "Всё утро ушло на это ({}), остальное подождёт до выходных.",
        "Непонятно, у кого спросить и где искать: {}.",
        "Список на неделю: {}, {}, позвонить на работу.",
    ],
}
MAKERS = {
    "md": lambda lines: "\n\n".join(lines),
    "txt": lambda lines: "\r\n".join(lines),
    "docx": lambda lines: samples.docx("".join(map(samples.paragraph, lines))),
    "pdf": lambda lines: samples.pdf(*lines),
    "eml": lambda lines: samples.eml("\n".join(lines)),
    **{
        kind: lambda lines, kind=kind: getattr(samples, kind)(" ".join(lines))
        for kind in ("odt", "ods", "rtf")
    },
    "pptx": lambda lines: samples.pptx(*lines),
}
SHARES = (50, 20, 10, 6, 6, 2, 2, 2, 2)
WORDS = {
    is_russian: [
        word
        for pair in PAIRS
        if pair[0].isascii() != is_russian
        for word in re.findall(r"[^\W\d]{4,}", " ".join(pair))
    ]
    for is_russian in (False, True)
}


def write(client, number, chance):
    """The first hundred files hold the answers. Returns the file's name."""
    is_russian = not PAIRS[number % len(PAIRS)][0].isascii()
    lines = [
        chance.choice(SENTENCES[is_russian]).format(*chance.sample(WORDS[is_russian], 2))
        for _ in range(chance.randint(2, 16))
    ]
    if number < len(PAIRS):
        lines.insert(chance.randint(0, len(lines)), PAIRS[number][1])
    (kind,) = chance.choices(list(MAKERS), SHARES)
    kind = "docx" if kind == "pdf" and is_russian else kind  # The samples' PDFs have no Cyrillic.
    name = f"f{chance.randrange(10)}/d{number // 1000}/n{number}.{kind}"
    client.write(name, MAKERS[kind](lines))
    return name


def main():
    chance, names = random.Random(1), []
    with tempfile.TemporaryDirectory() as root, Installation(Path(root).resolve()) as installation:
        installation.start("toolrunner")
        client = Client(installation)
        for size in SIZES:
            names += [write(client, number, chance) for number in range(len(names), size)]
            began = time.perf_counter()
            while re.search("Not indexed yet|listed in time", client.ok("search_notes", query="first")):
                time.sleep(2)
            indexing, times, right = time.perf_counter() - began, [], []
            for (question, _), name in zip(PAIRS, names, strict=False):
                began = time.perf_counter()
                result = client.ok("search_notes", query=question)
                times.append((time.perf_counter() - began) * 1000)
                right.append(name in re.findall(r"^\[(\S+),", result, re.MULTILINE)[:3])
            median, slow = statistics.median(times), statistics.quantiles(times, n=20)[-1]
            print(
                f"{size:6} files: right file in the first three for {sum(right)} of {len(PAIRS)} "
                f"({sum(right[1::2])} of the {len(PAIRS) // 2} not tuned on); "
                f"median {median:.0f} ms, p95 {slow:.0f} ms; indexing the new files took {indexing:.0f} s"
            )
        installation.stop("toolrunner")
        (installation.root / "toolrunner.log").unlink()  # Or leaving the installation would print it.


if __name__ == "__main__":
    main()
