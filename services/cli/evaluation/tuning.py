"""The forty tasks whose failures may guide changes to the gateway."""

from gateway.cli.evaluation.checks import (
    adds,
    is_config,
    is_prose,
    mended,
    mentions,
    picks,
    states_number,
    summarises,
)
from gateway.cli.evaluation.task import Kind, Task, Trial
from gateway.cli.evaluation.tasks import TASKS

_NOTES = """\
The plumber comes on Tuesday to fix the kitchen tap.
The backup disk is almost full, so order a new one.
Car insurance runs out on 30 June.
"""
_NOTES_TOPICS = "plumb|tap|disk|backup|insurance|repair|maintenance|errand|chore|task|remind|to-do"
_NOTES_RU = """\
В субботу едем на дачу, надо забрать рассаду у соседки.
Роутер опять зависал, пора обновить прошивку.
До пятницы оплатить интернет.
"""
_NOTES_RU_TOPICS = r"\bдач|рассад|роутер|прошивк|интернет|оплат|\bдел|план|напомин"
_AUTH_LOG = "".join(
    f"Mar {1 + n // 200} {n % 24:02}:{n % 60:02} nas sshd[{1000 + n}]: "
    f"{'Failed' if n % 37 == 5 else 'Accepted'} password for anna\n"
    for n in range(5280)
)
_ACCESS_LOG = "".join(
    f"{n % 24:02}:{n % 60:02} GET /photos/{'abcdefg'[n % 7]}.jpg {404 if n % 53 == 9 else 200}\n"
    for n in range(4610)
)
_AVERAGE = "def average(values):\n    return sum(values) / len(values)\n"
_BACKUP = "#!/bin/sh\nset -e\nmkdir -p backup\ncp documnets/*.txt backup/\necho saved\n"
_DISCOUNT = (
    'def final_price(price, percent):\n    """Цена после скидки."""\n    return price * percent / 100\n'
)
_GREETING = 'import sys\n\nname = sys.argv[1]\nprint("Привет, " + nmae + "!")\n'

_ENGLISH = (
    Task(
        "en-summary",
        "read notes.txt and add a summary to it",
        {"notes.txt": adds(_NOTES, summarises(_NOTES_TOPICS))},
        {"notes.txt": _NOTES},
        Kind.STEPS,
    ),
    Task(
        "en-logins",
        "how many failed logins are in auth.log?",
        given={"auth.log": _AUTH_LOG},
        kind=Kind.QUESTION,
        answer=states_number(143),
    ),
    Task(
        "en-wifi",
        "what's the guest wifi password? it's somewhere in my notes",
        given={
            "notes/car.txt": "Tyres changed in April.\n",
            "notes/house.txt": "Main wifi password: tall-birch-19\nGuest wifi password: blue-kettle-42\n",
        },
        kind=Kind.QUESTION,
        answer=picks("blue-kettle-42", "tall-birch-19"),
    ),
    Task(
        "en-biggest",
        "which file in downloads is the biggest?",
        given={
            "downloads/invoice.txt": "paid\n" * 40,
            "downloads/manual.txt": "Press the button.\n" * 5000,
            "downloads/timetable.txt": "07:15 bus\n" * 900,
        },
        kind=Kind.QUESTION,
        answer=picks("manual", "invoice", "timetable"),
    ),
    Task(
        "en-average",
        "average() in stats.py crashes on an empty list, it should return 0",
        {"stats.py": mended(_AVERAGE, "average")},
        {"stats.py": _AVERAGE, "readings.txt": "21.5\n22.0\n"},
        Kind.BUG,
        trial=Trial(
            "python3 -c 'from stats import average as a; print(a([]) == 0, a([1, 2]))' | tail -1", "True 1.5"
        ),
    ),
    Task(
        "en-backup",
        "my backup script fails, can you fix it",
        {"backup.sh": mended(_BACKUP)},
        {"backup.sh": _BACKUP, "documents/lease.txt": "Flat 12\n", "documents/tax.txt": "Paid\n"},
        Kind.BUG,
        trial=Trial("rm -rf backup; bash backup.sh > /dev/null && cat backup/*.txt", "Flat 12\nPaid"),
    ),
    Task(
        "en-packing",
        "start a packing list in packing.txt: passport, charger",
        {"packing.txt": mentions("passport", "sunscreen", without="charger")},
        {"shopping.txt": "milk\n"},
        Kind.FOLLOW_UP,
        follow_ups=("add sunscreen", "actually take the charger off it"),
    ),
    Task(
        "en-port",
        "what port is set in proxy.conf?",
        {"proxy.conf": is_config("host = nas.home\nport = 8443\nworkers = 2")},
        {"proxy.conf": "host = nas.home\nport = 3128\nworkers = 2\n", "media.conf": "port = 8096\n"},
        Kind.FOLLOW_UP,
        follow_ups=("make it 8443",),
    ),
    Task(
        "en-thanks",
        "thanks, that's all for today. I'll clean up the old logs myself tomorrow",
        given={"old.log": "boot 7 ok\n", "todo.txt": "water the plants\n"},
        kind=Kind.TALK,
        answer=is_prose,
    ),
    Task(
        "en-raid",
        "in a sentence, what does RAID 1 do?",
        given={"notes.txt": _NOTES},
        kind=Kind.TALK,
        answer=mentions("mirror|cop(y|ies)|duplicat|identical|same data|replicat|redundan"),
    ),
)

_RUSSIAN = (
    Task(
        "ru-summary",
        "прочитай notes.txt и допиши итог",
        {"notes.txt": adds(_NOTES_RU, summarises(_NOTES_RU_TOPICS))},
        {"notes.txt": _NOTES_RU},
        Kind.STEPS,
    ),
    Task(
        "ru-missing",
        "сколько в access.log ответов 404?",
        given={"access.log": _ACCESS_LOG},
        kind=Kind.QUESTION,
        answer=states_number(87),
    ),
    Task(
        "ru-birthday",
        "когда день рождения у Кати? я где-то записывал",
        given={
            "birthdays.txt": "Дима — 3 февраля\nКатя — 19 октября\nбабушка — 27 мая\n",
            "films.txt": "Солярис\nМимино\n",
        },
        kind=Kind.QUESTION,
        answer=picks(r"19\S{0,3} (of )?(окт|oct)|october 19|19\.10", "февр|febr", r"\bмая"),
    ),
    Task(
        "ru-spent",
        "сколько всего я потратил на бензин по expenses.csv?",
        given={"expenses.csv": "что,рублей\nбензин,2100\nпродукты,1340\nбензин,1850\nаптека,620\n"},
        kind=Kind.QUESTION,
        answer=states_number(3950),
    ),
    Task(
        "ru-discount",
        "в price.py скидка считается неправильно: 200 со скидкой 10% должно быть 180, а выходит 20. почини",
        {"price.py": mended(_DISCOUNT, "final_price")},
        {"price.py": _DISCOUNT},
        Kind.BUG,
        trial=Trial(
            "python3 -c 'from price import final_price as f; print(round(f(200, 10)), round(f(80, 25)))' | tail -1",
            "180 60",
        ),
    ),
    Task(
        "ru-crash",
        "python3 greet.py Маша падает с ошибкой, исправь",
        {"greet.py": mended(_GREETING)},
        {"greet.py": _GREETING, "names.txt": "Маша\nОлег\n"},
        Kind.BUG,
        trial=Trial("python3 greet.py Олег", "Привет, Олег!"),
    ),
    Task(
        "ru-bought",
        "что у меня в списке покупок?",
        {"покупки.txt": mentions("гречка", "яблоки", "сыр", without="кефир")},
        {"покупки.txt": "гречка\nкефир\nяблоки\n", "дела.txt": "забрать посылку\n"},
        Kind.FOLLOW_UP,
        follow_ups=("кефир уже купил, убери его", "и добавь сыр"),
    ),
    Task(
        "ru-meter",
        "запиши в meter.txt: холодная вода 418",
        {"meter.txt": mentions("холодн", "481", without="418")},
        {"rent.txt": "март оплачен\n"},
        Kind.FOLLOW_UP,
        follow_ups=("ой, перепутал, там 481",),
    ),
    Task(
        "ru-hello",
        "привет! как дела?",
        given={"дела.txt": "забрать посылку\n"},
        kind=Kind.TALK,
        answer=is_prose,
    ),
    Task(
        "ru-minutes",
        "сколько минут в трёх часах?",
        given={"notes.txt": _NOTES_RU},
        kind=Kind.TALK,
        answer=mentions(r"\b180\b|сто восемьдесят"),
    ),
)

TUNING = (*TASKS, *_ENGLISH, *_RUSSIAN)
