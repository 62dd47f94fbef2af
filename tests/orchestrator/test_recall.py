"""What reaches the model besides the conversation: memory, history, a subfolder's instructions, pictures."""

import re
from datetime import UTC, datetime, timedelta

import pytest

from gateway.orchestrator.agent.memory import Memory
from tests.fakes.llama import calls
from tests.orchestrator.prompts import last_said


def remembered(chat):
    return [line.partition(". ")[2] for line in chat.ask("/memory").display.verbatim.splitlines()]


def test_a_fact_is_corrected_or_forgotten_and_a_guess_drops_nothing(chat, llama):
    facts = ["Uses pnpm", "The cat is Barsik", "The cat eats fish"]
    llama.script(*(calls("remember", fact=fact) for fact in facts), "Ok.")
    chat.ask("Remember these")
    correction = calls("remember", fact="Uses bun, not pnpm", forget="PNPM")
    llama.script(
        correction + correction + calls("remember", forget="cat") + calls("remember", forget="dog"), "Ok."
    )

    chat.ask("forget pnpm, I use bun")

    assert remembered(chat) == [*facts[1:], "Uses bun, not pnpm"]
    assert "Barsik" in chat.results()[-2].content and "bun" not in chat.results()[-2].content
    llama.script(calls("remember", forget="cat eats"), "Ok.")
    chat.ask("Forget the fish")
    assert remembered(chat) == ["The cat is Barsik", "Uses bun, not pnpm"]


def test_a_fact_in_several_spellings_is_one_fact(stack, chat, llama):
    path = Memory(stack.installation.root / "state/orchestrator/memory").path(chat.name)
    facts = ["Ann owes Bob", "Bob owes Ann", "It is -5", "It is 5", "ann owes Bob."]
    llama.script(*(calls("remember", fact=fact) for fact in facts), "Ok.")
    chat.ask("Remember these")
    assert remembered(chat) == facts[1:]
    path.write_text("- Likes tea\n- Likes tea.\nlikes  TEA!\n- Пьёт чай\n- пьет чай.\n- Has a cat\n")

    llama.script(calls("remember", forget="Likes tea") + calls("remember", forget="чай"), "Ok.")
    chat.ask("Forget the tea")

    assert remembered(chat) == ["Has a cat"]


def test_the_owner_is_told_of_a_full_memory_whatever_the_model_says(chat, llama):
    llama.script(*(calls("remember", fact=f"{number} " + "tea " * 240) for number in range(9)), "All saved.")

    chat.ask("Remember these")

    (told,) = (each.display for each in chat.events() if "memory is full" in each.display.markdown)
    assert told.verbatim.startswith("8 tea") and len(remembered(chat)) == 8


@pytest.mark.parametrize("correction", ["Забудь про pnpm, у меня bun", "I moved from pnpm to bun"])
def test_a_model_that_only_saves_a_correction_is_shown_the_older_facts(chat, llama, correction):
    llama.script(calls("remember", fact="Uses pnpm"), "Ok.", calls("remember", fact="Uses bun"), "Ok.")
    chat.ask("Remember that I use pnpm")

    chat.ask(correction)

    assert chat.results()[0].content == "Remembered."
    assert chat.results()[1].content.endswith("call again with it as forget:\n- Uses pnpm")


def test_a_history_hit_comes_with_its_answer_or_its_question(chat, llama):
    llama.script(
        "8443.", "Sunny.", calls("search_notes", query="grafana") + calls("search_notes", query="sunny")
    )
    llama.script("Found.")
    chat.ask("Which port does Grafana use?")
    chat.ask("And the weather?")
    chat.ask("/reset")

    chat.ask("What did we say?")

    assert [each.content.splitlines()[1:] for each in chat.results()] == [
        ["owner: Which port does Grafana use?", "agent: 8443."],
        ["owner: And the weather?", "agent: Sunny."],
    ]


def test_one_search_covers_files_and_conversations_and_takes_dates(chat, llama, work):
    (work / "дом.txt").write_text("Гарантия на котёл до мая.")
    today = datetime.now(UTC).date()
    searches = [
        {"query": "котла"},
        {"query": "last week", "since": str(today - timedelta(7))},
        {"query": "котла", "until": str(today - timedelta(2))},
    ]
    llama.script("Хорошо.", *(calls("search_notes", **each) for each in searches), "Нашёл.")
    chat.ask("Мастер чинил котел")
    chat.ask("/reset")

    chat.ask("Что было?")

    by_word, by_date, too_early = (each.content for each in chat.results())
    assert sorted(by_word.split()) == sorted(by_date.split())
    assert "Гарантия на котёл" in by_word and "owner: Мастер чинил котел" in by_word
    assert too_early.startswith("Nothing found")


def test_files_and_conversations_are_ranked_as_one_list(chat, llama, work):
    (work / "a.txt").write_text("The boiler warranty is in the drawer.")
    searches = calls("search_notes", query="boiler leak") + calls("search_notes", query="boiler warranty")
    llama.script("Noted.", searches, "Found.")
    for number in range(9):
        (work / f"{number}.txt").write_text("Nothing happened.")
    chat.ask("The boiler leaks")
    chat.ask("/reset")

    chat.ask("Search")

    leak, warranty = (re.findall(r"^\[([\w.]+), ", each.content, re.MULTILINE) for each in chat.results())
    assert (leak, warranty) == (["Chat", "a.txt"], ["a.txt", "Chat"])


def test_a_search_outside_the_allowed_folders_asks_first(chat, llama, work):
    (outside := work.parent / "outside").mkdir()
    (outside / "a.txt").write_text("Boiler manual")
    llama.script(calls("search_notes", query="boiler", path=str(outside)), "Found.")
    chat.say("Search")

    chat.press(chat.wait_for("approval_asked"), "Allow")

    chat.wait_for("turn_ended")
    assert "Boiler manual" in chat.results()[0].content


def test_a_denial_of_history_leaves_the_search_its_files(stack, chat, llama, work):
    (work / "a.txt").write_text("Boiler manual")
    stack.reload(permission={"search_history": "deny"})
    llama.script("Noted.", calls("search_notes", query="boiler"), "Found.")
    chat.ask("The boiler leaks")
    chat.ask("Search")

    assert "manual" in (found := chat.results()[0].content) and "leaks" not in found


def test_a_subfolders_instructions_come_once_when_work_first_reaches_it(stack, chat, llama, work):
    for folder in ("api", "web", "docs", "node_modules/pad"):
        (work / folder / "src").mkdir(parents=True)
        (work / folder / "AGENTS.md").write_text(f"Rules of {folder}.")
        (work / folder / "src/a.txt").write_text("a")
    (work.parent / "private.md").write_text("Rules of a stranger.")
    (work / "docs/src/AGENTS.md").symlink_to(work.parent / "private.md")
    read = [calls("file_read", path=f"{each}/src/a.txt") for each in ("api", "node_modules/pad")]
    llama.script(read[0] + read[1], "Read.")

    chat.ask("Look")
    assert (
        last_said(llama.requests[1])
        == "[api/AGENTS.md has instructions for work in its folder]\nRules of api."
    )
    stack.crash()
    write = calls("file_write", path="docs/src/b.txt", content="b")
    llama.script(read[0] + calls("shell_execute", command="cd web && ls") + write, "Done.")
    chat.ask("Go on")

    told = str(llama.requests[-1]["messages"])
    counts = [told.count(f"Rules of {each}") for each in ("api", "web", "docs", "node_modules", "a stranger")]
    assert counts == [1, 1, 1, 0, 0] and not llama.refusals


def test_a_picture_that_is_read_is_shown_to_a_model_with_vision(chat, llama, other_model, work):
    (work / "cat.jpg").write_bytes(b"\xff\xd8\xffcat")
    read = calls("file_read", path="cat.jpg") + calls("calc", expression="1+1")
    llama.script(read, "I cannot see it.")
    chat.ask("What is there?")
    assert "no vision" in chat.results()[0].content

    seeing = other_model(vision=True)
    seeing.script(read, "A cat.")

    assert chat.reply("And now?") == "A cat." and not seeing.refusals
    assert last_said(seeing.requests[-1])[1]["image_url"]["url"] == "data:image/jpeg;base64,/9j/Y2F0"
