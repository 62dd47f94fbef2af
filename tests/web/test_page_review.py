"""The morning on the page: tasks and changes from VK, judged in Chromium at a phone's size."""

import json
import re

from playwright.sync_api import expect

from tests.fakes.llama import calls, held, says
from tests.fakes.vk import FakeVk
from tests.processes import PATIENCE, wait_until
from tests.web.site import PHONE, press, running_site


def writes(**files):
    return [calls("file_write", path=f"{name}.txt", content=f"{text}\n") for name, text in files.items()]


def unfold(work):
    """The list ignores a tap for a moment after its rows have moved."""
    wait_until(lambda: work.get_attribute("open") is not None or work.locator(".work-head").click())


def test_nights_ordered_in_vk_are_judged_file_by_file(tmp_path, browser):
    with FakeVk() as vk, running_site(tmp_path, nudges=False, **vk.settings) as site:
        site.installation.start("vk_bridge")
        blog, shop = (site.installation.workdir / name for name in ("blog", "shop"))
        for folder in (blog, shop):
            folder.mkdir(parents=True)
        site.llama.script(*writes(note=f"The token is {vk.token}"), "Noted.")
        vk.ask("Take a note", "Noted.")
        site.llama.script(*writes(good="<b>good</b>", bad="bad", mine="night"), "Written.")
        vk.say(f"/night Write three posts\nin: {blog}\ncheck: test -f good.txt")
        report = vk.wait_for("Written.")
        site.llama.script(
            *writes(wanted="1", unwanted="2"), calls("shell_execute", command="git push origin main")
        )
        site.llama.script(step := held(says("Never.")))
        vk.say(f"/night Stock the shop\nin: {shop}")
        assert step.started.wait(PATIENCE)
        (blog / "mine.txt").write_text("The owner's\n")

        for name in ("toolrunner", "web", "vk_bridge"):
            site.installation.kill(name)
            site.installation.start(name)

        (link,) = re.findall(r"http\S+", vk.ask("/web tasks", "#code=").text)
        page = browser.new_context(**PHONE, reduced_motion="reduce").new_page()
        page.set_default_timeout(PATIENCE * 1000)
        problems = []
        page.on("pageerror", lambda error: problems.append(error.message))
        page.goto(link)
        expect(page.locator(".work", has_text="Stock")).to_be_visible()
        site.llama.script(held(says("Never either.")))
        site.installation.kill("orchestrator")
        site.installation.start("orchestrator")
        posts, stock, note = (
            page.locator(".work", has_text=text) for text in ("posts", "Stock", "Take a note")
        )
        dialog = page.get_by_role("dialog").last

        def file(work, name):
            return work.locator(".file-change", has=page.get_by_text(f"{name}.txt", exact=True))

        stock.get_by_text("Running").click()
        press(stock, "Cancel task")
        press(dialog, "End it")
        expect(page.locator(".tasks .work-head")).to_contain_text(["Not done", "Done"])
        expect(stock.locator(".report")).to_contain_text("git push")
        press(file(stock, "unwanted"), "Undo")
        press(dialog, "Leave it out")
        expect(stock.locator(".file-change")).to_have_count(1)
        assert not [*shop.iterdir()]
        press(stock, "Apply")
        expect(stock.locator(".work-reply")).to_contain_text("Applied to")
        assert [each.name for each in shop.iterdir()] == ["wanted.txt"]

        unfold(posts)
        expect(file(posts, "good").locator(".line.code-added")).to_have_text("+<b>good</b>")
        press(file(posts, "bad"), "Undo")
        expect(file(posts, "bad").locator(".badge")).to_have_text("Undone")
        press(file(posts, "mine"), "Undo")
        expect(posts.get_by_role("button", name="Overwrite them too")).to_be_visible()
        press(file(posts, "mine"), "Keep")
        press(file(posts, "good"), "Keep")
        vk.wait_until(lambda: not report.buttons, "the report's buttons to close")
        assert sorted(each.name for each in blog.iterdir()) == ["good.txt", "mine.txt"]
        assert (blog / "mine.txt").read_text() == "The owner's\n"

        unfold(note)
        expect(note.locator(".verbatim")).to_contain_text("The token is")
        assert vk.token not in note.inner_text()
        press(note, "Undo all")
        expect(file(note, "note").locator(".badge")).to_have_text("Undone")
        assert page.evaluate("document.querySelector('dialog').scrollWidth <= innerWidth")
        site.llama.script("Hello.")
        vk.ask("Good morning", "Hello.")
        told = json.dumps(site.llama.requests[-1]["messages"][-1])
        assert "The owner undid" in told and "bad.txt" in told and "note.txt" in told
        assert not [each for each in vk.sent() if "Applied to" in each.text]

        site.llama.script(calls("shell_execute", command="git push origin main"), "Waiting.", "Not pushed.")
        vk.ask(f"/night Ship it\nin: {shop}", "Waiting.")
        unfold(ship := page.locator(".work", has_text="Ship it"))
        press(ship.locator(".prompt"), "Deny")
        expect(ship.locator(".prompt")).to_have_count(0)
        assert problems == []
