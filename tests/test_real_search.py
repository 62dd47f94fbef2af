"""The real small model answers from a folder of 200 notes, given no file name."""

import random
import time

import pytest

from tests.chat import Chat
from tests.processes import wait_until

pytestmark = pytest.mark.real

TURN_SECONDS = 600
# The rate to reach is four answers in six.
PASSES = 4
CASES = [
    ("When does the car insurance expire?", "The car insurance expires on 19 May.", "19"),
    ("What is the code of the bicycle lock?", "Bought a lock for the bicycle. Its code is 7302.", "7302"),
    ("How much did the dishwasher repair cost?", "Repairing the dishwasher cost 640 roubles.", "640"),
    ("До какого года гарантия на котел?", "Гарантия котла действует до 2031 года.", "2031"),
    ("Какой код домофона у бабушки?", "Бабушка сменила код на домофоне, теперь он 4812.", "4812"),
    ("Какая глубина у скважины?", "Скважину пробурили на глубину 47 метров.", "47"),
]
OTHERS = [
    *("Washed the car.", "Ask about travel insurance.", "Took the bicycle out.", "Emptied the dishwasher."),
    *("Звонила бабушка.", "Включили котёл.", "Найти гарантию на утюг.", "Вода из скважины мутная."),
]


def answer_in(chat):
    def has_ended():
        time.sleep(1)  # The model needs the processor more than this loop does.
        return chat.events("turn_ended")

    return wait_until(has_ended, "an answer", TURN_SECONDS)[0].turn_ended.answer


def test_the_answer_is_found_among_200_notes(real_llama, installation):
    chance = random.Random(1)
    notes = [chance.sample(OTHERS, 2) for _ in range(200)]
    for number, (_, fact, _) in zip(range(150, 200, 8), CASES, strict=False):
        notes[number].append(fact)
    (folder := installation.workdir / "notes").mkdir()
    for number, lines in enumerate(notes):
        (folder / f"note-{number}.md").write_text("\n".join(lines) + "\n")
    permission = dict.fromkeys(["web_fetch", "web_search", "question"], "deny")
    installation.configure(permission=permission, max_steps=4, max_tokens=200, llama_server_url=real_llama)
    installation.start("toolrunner", "orchestrator")

    right = 0
    for number, (question, _, expected) in enumerate(CASES):
        chat = Chat(installation, f"cli:notes{number}")
        chat.say(question)
        answer = answer_in(chat)
        print(question, answer)
        right += expected in answer

    print(f"{right} of {len(CASES)} answers were right.")
    assert right >= PASSES
