"""The ranked search, through the real toolrunner unless a test needs the index itself."""

import os
import re
import shutil
import time
from contextlib import closing

import pytest

from gateway.common.search_query import SearchQuery
from gateway.toolrunner.files.documents.texts import Texts
from gateway.toolrunner.files.index import watcher
from gateway.toolrunner.files.index.index import Index
from gateway.toolrunner.files.index.store import FILE_NAME, Store
from gateway.toolrunner.files.index.tool import search
from gateway.toolrunner.files.scan import Deadline, OutOfTimeError
from tests.processes import wait_until
from tests.toolrunner.client import DENIED, Client, context_for
from tests.toolrunner.files.documents import samples


def names(result):
    return re.findall(r"^\[(.+?)(?:, page \d+)?, line \d+, [\d-]+\]$", result, re.MULTILINE)


def found(client, query, **more):
    return names(client.ok("search_notes", query=query, **more))


def test_the_answer_in_note_150_comes_first_in_a_short_result(client):
    for number in range(200):
        client.write(f"notes/{number}.md", f"Day {number}. Thought about insurance again.\n" * 3)
    client.write("notes/150.md", "Errands\n" + "Buy bread.\n" * 60 + "The car insurance expires on 9 May.")

    result = client.ok("search_notes", query="When does my car insurance expire?")

    assert names(result)[0] == "notes/150.md" and "expires on 9 May" in result and len(result) < 2500


@pytest.mark.parametrize("query", ["гарантия", "котел", "котла", 'ГАРАНТИИ "OR* (котлов) NEAR'])
def test_any_form_of_a_word_finds_it(client, query):
    client.write("a.txt", "Гарантия на котёл")
    client.write("b.txt", "Кот спит")
    assert found(client, query) == ["a.txt"]


def test_a_passage_names_its_page_and_the_line_to_read_from(client):
    for number in range(30):
        client.write(f"{number}.docx", samples.docx(samples.paragraph(f"Letter {number}")))
    client.write("manual.pdf", samples.pdf("Welcome", "Safety", "Descale the kettle monthly"))

    assert found(client, "letter 29")[0] == "29.docx"
    assert client.ok("search_notes", query="descaling").startswith("[manual.pdf, page 3, line 6, ")
    assert client.ok("file_read", path="manual.pdf", offset=5) == "Descale the kettle monthly\n"


def test_a_slide_is_a_page(client):
    client.write("talk.pptx", samples.pptx("Welcome", "", "Descale the kettle"))
    assert client.ok("search_notes", query="kettle").startswith("[talk.pptx, page 3, line ")


def test_a_repeated_sentence_leads_if_it_fits_best_but_does_not_fill_the_list(client):
    for number in range(30):
        client.write(f"bills/{number}.txt", "Pay the yacht mooring at any branch.")
        client.write(f"other/{number}.txt", "Nothing happened.")
    client.write("policy.txt", "Our mooring ends on 9 May.")

    first, second, *_ = found(client, "yacht mooring")

    assert first.startswith("bills/") and second == "policy.txt"


def test_one_file_gives_several_passages(client):
    client.write("a.txt", "First boiler.\n" + "filler " * 200 + "\nSecond boiler.")
    client.write("b.txt", "Another boiler")
    assert found(client, "boiler", path="a.txt") == ["a.txt", "a.txt"]
    assert "does not exist" in client.error("search_notes", query="boiler", path="none")


def test_dates_narrow_a_search_or_stand_for_it(client):
    for name, day in {"old.txt": "2026-03-01", "new.txt": "2026-03-20"}.items():
        noon = time.mktime(time.strptime(f"{day} 12", "%Y-%m-%d %H"))
        os.utime(client.write(name, "boiler"), (noon, noon))

    assert found(client, "boiler", since="2026-03-20") == ["new.txt"]
    assert found(client, "boiler", since="", until="2026-03-01T00:00") == ["old.txt"]
    assert found(client, "last month", since="2026-03-01") == ["new.txt", "old.txt"]
    assert "valid date" in client.error("search_notes", query="boiler", since="last week")


def test_the_index_follows_every_kind_of_change(client):
    work = client.workdir
    note = client.write("a/b/note.txt", "apple")
    assert found(client, "apple") == ["a/b/note.txt"]
    note.write_text("melon")
    assert (found(client, "apple"), found(client, "melon")) == ([], ["a/b/note.txt"])
    (work / "a").rename(work / "c")
    assert found(client, "melon") == ["c/b/note.txt"]
    (work / "c").rename(work / "a")
    client.write("a/b/more.txt", "grape")
    assert (found(client, "melon"), found(client, "grape")) == (["a/b/note.txt"], ["a/b/more.txt"])
    shutil.rmtree(work / "a")
    client.write("a/b/new.txt", "lemon")
    assert (found(client, "melon grape"), found(client, "lemon")) == ([], ["a/b/new.txt"])


def test_a_change_that_the_kernel_does_not_report_shows_no_stale_text(client):
    os.link(client.write("note.txt", "apple"), twin := client.workdir.parent / "twin")
    assert found(client, "apple") == ["note.txt"]
    twin.write_text("melon")
    assert (found(client, "apple"), found(client, "melon")) == ([], ["note.txt"])


def test_only_what_a_call_may_see_is_shown_or_named(client, toolrunner):
    outside = client.write("../outside/plan.txt", "walrus").parent.resolve()
    client.write("../outside/broken.pdf", b"%PDF-1")
    client.write(".env", "walrus")
    (client.workdir / "link").symlink_to(outside)
    (client.workdir / "link.txt").symlink_to(outside / "plan.txt")
    other = Client(toolrunner, outside)
    with other.channel:
        assert found(other, "walrus") == ["plan.txt"]

    assert client.ok("search_notes", query="walrus").endswith("or the other language.")
    question, _ = client.ask("search_notes", query="walrus", path=str(outside))
    client.always(question)
    assert found(client, "walrus", path=str(outside)) == [f"{outside}/plan.txt"]
    assert client.run("search_notes", query="a", path=str(toolrunner.config.state_dir)).outcome == DENIED
    for action in ("ask", "deny"):
        client.permit(file_read=action)
        assert "not searched" in client.ok("search_notes", query="walrus", path=str(outside))


def test_what_could_not_be_searched_is_named_and_a_picture_is_found_by_name(client):
    client.write("cut.pdf", b"%PDF-1")
    client.write("old.txt", "котёл".encode("cp1251"))
    client.write("чек за котёл.png", b"\x89PNG\0")
    client.write(os.fsdecode(b"bad\xff.txt"), "котёл")
    result = client.ok("search_notes", query="котла")
    assert sorted(names(result)) == ["bad\\xff.txt", "чек за котёл.png"]
    assert "unreadable: cut.pdf" in result and "missed in old.txt" in result


class Own:
    """An index in the test's own process."""

    def __init__(self, installation):
        self.state, self.context = installation.config.service_dir("toolrunner"), context_for(installation)
        self.state.mkdir(parents=True, exist_ok=True)
        self.index, self.work = Index(self.state), installation.workdir

    def search(self, query, deadline=None, root=None):
        roots = [root or self.work]
        return search(
            self.index, SearchQuery(query=query), roots, self.context, deadline or Deadline()
        ).content


@pytest.fixture
def own(installation):
    return Own(installation)


def test_the_gateways_own_files_are_not_indexed_inside_an_allowed_folder(own, installation):
    (own.state / "private.txt").write_text("walrus")
    (own.work / "open.txt").write_text("walrus")
    assert names(own.search("walrus", root=installation.root)) == ["open.txt"]


def test_what_is_deleted_leaves_every_stored_file_with_no_search(own):
    (note := own.work / "a.txt").write_text("zanzibar")
    (edited := own.work / "b.txt").write_text("zanzibar and zebra")
    (letter := own.work / "c.rtf").write_bytes(samples.rtf("zanzibar"))
    assert len(names(own.search("zanzibar"))) == 3
    with Texts(own.context) as texts, texts.open(letter, Deadline()) as text:
        assert b"zanzibar" in text.read()
    note.unlink()
    letter.unlink()
    edited.write_text("zebra")

    own.index.forget_deleted()

    assert not [each for each in own.state.rglob("*") if each.is_file() and b"zanzibar" in each.read_bytes()]
    assert names(own.search("zebra")) == ["b.txt"]


def test_files_that_a_search_had_no_time_for_are_read_in_the_background(own):
    class OnlyToList(Deadline):
        checks = 0

        def check(self):
            self.checks += 1
            if self.checks > 1:
                raise OutOfTimeError

    (own.work / "a.docx").write_bytes(samples.docx(samples.paragraph("zebra")))
    assert "Not indexed yet, so search again later: a.docx" in own.search("zebra", OnlyToList())
    with closing(Store(own.state / "cache" / FILE_NAME)) as store:
        wait_until(lambda: store.counts(["zebra"])["zebra"], "the file to be read")


def test_a_folder_that_cannot_be_watched_is_listed_each_time(own, monkeypatch):
    monkeypatch.setattr(watcher, "_MAX_WATCHES", 0)
    own.search("walrus")
    (own.work / "a.txt").write_text("walrus")
    assert names(own.search("walrus")) == ["a.txt"]


def test_a_damaged_index_is_built_again(client, toolrunner):
    client.write("a.txt", "walrus")
    assert found(client, "walrus")
    (toolrunner.config.service_dir("toolrunner") / "cache" / FILE_NAME).write_bytes(b"nonsense" * 1000)
    assert "Try once more" in client.error("search_notes", query="walrus")
    assert found(client, "walrus") == ["a.txt"]
