"""Three tasks in two projects are left at bedtime, while the owner chats and edits, and every service is killed."""

import threading

from tests.end_to_end.home import SERVICES, running_home
from tests.fakes.llama import calls
from tests.processes import wait_until

CODE = "def add(a, b):\n    return a - b\n\n\ndef name():\n    return '{}'\n"
TEST = "import unittest, calc\nclass T(unittest.TestCase):\n    def test(self): self.assertEqual(calc.add(2, 3), 5)\n"


def test_the_bedtime_story(tmp_path):
    morning, edited = threading.Event(), threading.Event()

    def respond(request):
        """By what it is shown, since a kill makes any request come again."""
        said, last = str(request["messages"][1:]), request["messages"][-1]
        if "cook" in last["content"]:
            return "Soup."
        if last["role"] == "tool" and "interrupted" not in last["content"]:
            edited.set()
            assert morning.wait(60)
            return "All done."
        if "Write the manual" in said:
            return calls("file_write", path="MANUAL", content="Begun.")
        return calls("bash", command="sed -i 's/a - b/a + b/' calc.py")

    with running_home(tmp_path, nudges=False, night={"attempts": 1}) as home:
        vk, home.llama.respond = home.vk, respond
        blog, shop = projects = [tmp_path / "blog", tmp_path / "shop"]
        for folder in projects:
            folder.mkdir()
            (folder / "calc.py").write_text(CODE.format("old"))
            (folder / "test_calc.py").write_text(TEST)
        vk.ask(f"/night in {blog} fix add()", "It starts now")
        vk.ask(f"/newsession {shop}", "shop")
        vk.ask("/night Write the manual\ncheck: grep Finished MANUAL", "place 2")
        vk.ask("/night fix add() here too", "place 3")
        assert edited.wait(60)
        for victim in SERVICES:
            home.kill(victim)
            home.revive()
        vk.ask("what should I cook?", "Soup.")
        assert (blog / "calc.py").read_text() == CODE.format("old")
        (blog / "calc.py").write_text(CODE.format("new"))
        (shop / "notes.txt").write_text("mine")
        morning.set()
        wait_until(lambda: "a + b" in (blog / "calc.py").read_text())
        for victim in SERVICES:
            home.kill(victim)
        home.revive()

        digest = vk.wait_for("The night's tasks")
        manual, *mended = digest.text.split("\n\n")[1:]
        assert "2. Write the manual" in manual and "Not done" in manual and "wait for you" in manual
        assert len(mended) == 2 and all("Done: python3 -m unittest 1 failing → 0" in each for each in mended)
        assert (blog / "calc.py").read_text() == CODE.format("new").replace("a - b", "a + b")
        assert "a + b" in (shop / "calc.py").read_text() and not (shop / "MANUAL").exists()

        vk.press(digest, "2. Write the manual")
        vk.press(vk.wait_for(lambda message: "Apply" in message.labels), "Apply")
        vk.wait_for("Applied to")
        vk.press(digest, "1. fix add()")
        vk.press(vk.wait_for(lambda message: "Keep" in message.labels), "Undo")
        home.settle()
        assert (blog / "calc.py").read_text() == CODE.format("new")
        assert (shop / "MANUAL").exists() and (shop / "notes.txt").exists()
        assert home.count("The night's tasks") == home.count("Soup.") == 1
