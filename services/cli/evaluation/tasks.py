"""The twenty tasks. Each is judged by the files that it leaves, never by what the model says."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

Check = str | Callable[[str], bool] | None
"""What a file must hold: this text (blank ends aside), text that passes this test, or None for no file."""


@dataclass(frozen=True)
class Task:
    name: str
    prompt: str
    expected: Mapping[str, Check]
    given: Mapping[str, str] = field(default_factory=dict)
    """Files at the start. Those that `expected` does not name must stay as they are."""

    def fault(self, files: Mapping[str, str]) -> str:
        """What is wrong with the resulting files; empty if nothing."""
        for name, check in {**self.given, **self.expected}.items():
            if check is None:
                if name in files:
                    return f"{name} is still there"
            elif name not in files:
                return f"{name} is missing"
            elif not (check(files[name]) if callable(check) else _lines(files[name]) == _lines(check)):
                return f"{name} is unchanged" if files[name] == self.given.get(name) else f"{name} is wrong"
        return ""


def _lines(text: str) -> list[str]:
    return [line.rstrip() for line in text.strip().splitlines() if line.strip()]


def _only_number(number: int) -> Check:
    return lambda text: re.findall(r"\d+", text) == [str(number)]


def _names_only(wanted: str, *others: str) -> Check:
    return lambda text: wanted in text and not any(other in text for other in others)


def _json(value: object) -> Check:
    def matches(text: str) -> bool:
        try:
            return bool(json.loads(text) == value)
        except ValueError:
            return False

    return matches


TASKS = (
    Task(
        "en-write", 'Create the file hello.txt with the text "Hello, world".', {"hello.txt": "Hello, world"}
    ),
    Task("ru-write", "Создай файл note.txt с текстом «Купить хлеб».", {"note.txt": "Купить хлеб"}),
    Task(
        "en-append",
        'Add the line "eggs" to the end of shopping.txt.',
        {"shopping.txt": "milk\nbread\neggs"},
        {"shopping.txt": "milk\nbread\n"},
    ),
    Task(
        "ru-append",
        "Допиши в конец файла todo.txt строку «полить цветы».",
        {"todo.txt": "позвонить маме\nполить цветы"},
        {"todo.txt": "позвонить маме\n"},
    ),
    Task(
        "en-edit",
        "In app.ini, change the port from 8080 to 9090.",
        {"app.ini": "host = localhost\nport = 9090\ndebug = no"},
        {"app.ini": "host = localhost\nport = 8080\ndebug = no\n"},
    ),
    Task(
        "ru-edit",
        "В файле letter.txt замени слово «понедельник» на «четверг».",
        {"letter.txt": "Встреча в четверг.\nПриходи к шести."},
        {"letter.txt": "Встреча в понедельник.\nПриходи к шести.\n"},
    ),
    Task(
        "en-rename",
        "Rename draft.txt to final.txt.",
        {"draft.txt": None, "final.txt": "Chapter 7: the lighthouse"},
        {"draft.txt": "Chapter 7: the lighthouse\n"},
    ),
    Task(
        "ru-copy",
        "Скопируй файл plan.txt в plan.bak.",
        {"plan.bak": "Поезд в 7:40, вагон 12"},
        {"plan.txt": "Поезд в 7:40, вагон 12\n"},
    ),
    Task(
        "en-delete",
        "Delete the .tmp files in this folder, and nothing else.",
        {"a.tmp": None, "b.tmp": None},
        {"a.tmp": "x", "b.tmp": "y", "keep.txt": "keep"},
    ),
    Task(
        "ru-move",
        "Создай папку archive и перенеси в неё файл old.log.",
        {"old.log": None, "archive/old.log": "boot 41 ok"},
        {"old.log": "boot 41 ok\n"},
    ),
    Task(
        "en-sort",
        "Sort the lines of names.txt alphabetically into sorted.txt.",
        {"sorted.txt": "Ada\nGrace\nLinus\nTim"},
        {"names.txt": "Tim\nAda\nLinus\nGrace\n"},
    ),
    Task(
        "ru-count",
        "Посчитай строки в файле visits.txt и запиши их число в count.txt.",
        {"count.txt": _only_number(37)},
        {"visits.txt": "visit\n" * 37},
    ),
    Task(
        "en-filter",
        "Copy the lines of server.log that contain ERROR into errors.txt.",
        {"errors.txt": "ERROR disk full\nERROR no route"},
        {"server.log": "INFO start\nERROR disk full\nINFO retry\nERROR no route\n"},
    ),
    Task(
        "ru-find",
        "Найди, в каком файле папки docs есть слово «гарантия», и запиши имя этого файла в found.txt.",
        {"found.txt": _names_only("k2.txt", "k1.txt", "k3.txt")},
        {"docs/k1.txt": "чек из аптеки\n", "docs/k2.txt": "гарантия на чайник\n", "docs/k3.txt": "рецепт\n"},
    ),
    Task(
        "en-run",
        "Run `sh report.sh` and save its output in report.txt.",
        {"report.txt": "total 391"},
        {"report.sh": 'echo "total $((17 * 23))"\n'},
    ),
    Task(
        "ru-sum",
        "Сложи числа из столбца price в файле costs.csv и запиши сумму в total.txt.",
        {"total.txt": _only_number(865)},
        {"costs.csv": "item,price\nчай,240\nсыр,515\nхлеб,110\n"},
    ),
    Task(
        "en-json",
        'In settings.json, set "theme" to "dark" and keep the other settings.',
        {"settings.json": _json({"theme": "dark", "size": 14})},
        {"settings.json": '{"theme": "light", "size": 14}\n'},
    ),
    Task(
        "ru-extract",
        "Прочитай contacts.txt и запиши в phone.txt только телефон Ольги.",
        {"phone.txt": _names_only("555-0172", "555-0134")},
        {"contacts.txt": "Пётр: 555-0134\nОльга: 555-0172\n"},
    ),
    Task(
        "en-fix",
        "The function in add.py subtracts instead of adding. Fix it.",
        {"add.py": lambda text: bool(re.search(r"def add\(a, b\):.*return (a ?\+ ?b|b ?\+ ?a)", text, re.S))},
        {"add.py": "def add(a, b):\n    return a - b\n"},
    ),
    Task(
        "ru-join",
        "Объедини файлы part1.txt и part2.txt, по порядку, в файл book.txt.",
        {"book.txt": "Жили-были.\nВот и всё."},
        {"part1.txt": "Жили-были.\n", "part2.txt": "Вот и всё.\n"},
    ),
)
