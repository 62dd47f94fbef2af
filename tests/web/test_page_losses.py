"""Nothing is lost or changed without a word: in Chromium at a phone's size, against the real services."""

import json

from playwright.sync_api import expect

from tests.fakes.llama import calls, held, says
from tests.processes import PATIENCE, wait_until
from tests.web.site import PHONE, SAMPLES, design, package, press, say


def test_only_save_saves_and_nothing_typed_or_replaced_is_lost(site, visit):
    def saved():
        return site.api.get(f"/api/agents/{payload['agentId']}").json()["package"]["systemPrompt"]

    payload = package()
    page = visit(PHONE, viewport={"width": 360, "height": 600})
    card, dialog = design(site, page, payload), page.get_by_role("dialog").last
    prompt, use = card.get_by_label("System prompt"), card.get_by_role("button", name="Use now")
    expect(use).to_be_in_viewport(ratio=1)
    prompt.fill("First.")
    press(card, "Use now")

    press(page, "Edit agent")
    expect(dialog.get_by_label("System prompt")).to_have_value("First.")
    prompt.fill("Two\nlines.")
    expect(card).to_contain_text("Lines: 2")
    prompt.fill("Second.")
    site.llama.script(json.dumps({"requests": SAMPLES}), "One.", "Two.", "Three.")
    press(card, "Try out")
    expect(card.locator(".trial-answer")).to_have_count(3)
    assert site.llama.requests[-1]["messages"][0]["content"] == "Second."
    press(card, "Share")
    press(page.get_by_role("dialog", name="Share Aurora"), "Close")
    for asking in ("Pin", "Use now"):
        press(card, asking)
        expect(dialog).to_contain_text("Your changes will be saved too")
        press(dialog, "Cancel")
    page.keyboard.press("Escape")
    page.keyboard.press("Escape")
    expect(page.locator("body > .toasts")).to_contain_text("They wait on the card")
    page.reload()
    press(page, "Edit agent")
    expect(prompt).to_have_value("Second.")
    expect(card.locator(".trial-answer")).to_have_count(3)
    assert saved() == "First."

    card.get_by_text("Name, icon and tags").click()
    card.get_by_label("Name", exact=True).fill("Borealis")
    press(card, "Save")
    expect(page.locator(".toast").last).to_have_text("Saved")
    expect(card.locator(".card-title code")).to_have_text("#borealis")
    card.get_by_text("Earlier versions").click()
    card.locator(".versions li").scroll_into_view_if_needed()
    expect(dialog.get_by_role("button", name="Close")).to_be_in_viewport(ratio=1)
    press(card, "Restore")
    expect(prompt).to_have_value("First.")
    assert saved() == "Second."
    press(card, "Save")
    expect(card.locator(".versions li")).to_contain_text(["Borealis: Second."])
    assert saved() == "First."

    press(card, "Delete")
    press(page.get_by_role("dialog", name="Delete Aurora"), "Delete")
    expect(page.locator("body > .toasts")).to_contain_text("Aurora Researcher was deleted.")
    page.get_by_label("Agent", exact=True).select_option("agent-1")
    expect(card.locator(".badge")).to_have_text("Deleted")

    site.register(payload | {"systemPrompt": "Another's."})
    prompt.fill("Mine.")
    page.get_by_label("Agent", exact=True).select_option("lead")
    page.reload()
    page.get_by_label("Agent", exact=True).select_option("agent-1")
    expect(prompt).to_have_value("Mine.")
    press(card, "Pin")
    page.get_by_label("Note").fill("A note")
    press(dialog, "Keep both")
    expect(card.locator(".badge")).to_have_text("Pinned")
    expect(card.locator("h3")).to_have_text("Aurora Researcher 2")
    assert saved() == "Another's."

    site.chat(f"/forge pin {payload['agentId']}-2")
    assert [pin["note"] for pin in site.library()["pins"]] == ["A note"]
    site.chat(f"/forge pin {payload['agentId']} Stays")
    press(page, "Pinned agents")
    expect(page.locator(".pin")).to_have_count(2)
    page.evaluate(
        """async () => {
            const tap = () => document.querySelector('.pin [aria-label^=Remove]').click();
            tap();
            const pins = document.querySelector('.pins');
            await new Promise((done, fail) => {
                new MutationObserver(done).observe(pins, {childList: true});
                setTimeout(fail, 60000, 'The pin stayed');
            });
            tap();
        }"""
    )
    press(dialog, "Close")
    press(page, "Menu")
    press(dialog, "Create an agent")
    expect(page.locator(".greeting")).to_have_text("Let’s design an agent")
    assert [pin["note"] for pin in site.library()["pins"]] == ["Stays"]


def test_nothing_ends_goes_on_or_arrives_unnoticed(site, visit):
    def is_running():
        return "sleep 300" in site.chat("/status", agentId=agent, sessionId=None).json()["response"]

    def attach(name):
        file = {"name": name, "mimeType": "text/plain", "buffer": b"x"}
        page.locator(".composer input[type=file]").set_input_files(file)

    payload = package()
    agent = payload["agentId"]
    site.register(payload)
    site.api.put(f"/api/agents/{agent}/grants", json={"grants": ["shell", "files"]})
    page = visit(PHONE)
    dialog = page.get_by_role("dialog")
    say(page, f"/forge use {agent}")
    expect(page.locator("h1")).to_contain_text("Aurora")

    site.llama.script(calls("shell_execute", command="sleep 300", background=True), "Started.")
    say(page, "Start it")
    expect(page.locator(".answer")).to_contain_text("Started.")
    site.llama.script(calls("file_write", path=str(site.installation.home / "out"), content="1"))
    site.llama.script(endless := held(says("Never.")))
    say(page, "Write it")
    expect(page.locator(".prompt")).to_be_visible()
    press(page, "New Chat")
    expect(dialog.locator("li")).to_contain_text(["being worked on", "wait for you: 1", "sleep 300"])
    press(dialog, "Cancel")
    press(page, "Deny")
    assert endless.started.wait(PATIENCE)
    press(page, "Stop")
    expect(page.get_by_role("button", name="Stop")).to_be_hidden()
    expect(page.locator("#message")).not_to_be_focused()
    assert is_running()
    site.api.put(f"/api/agents/{agent}/grants", json={"grants": ["shell"]})
    expect(page.locator(".notice").last).to_contain_text("lost a tool")
    assert not is_running()

    # The gateway's answer to a command is late, as on a slow link, so the new feed begins before it comes.
    page.evaluate(
        """() => {
            const prompt = fetch, late = new Promise(arrive => { window.arrive = arrive });
            window.fetch = async (to, how) => {
                const response = await prompt(to, how);
                if (to === '/api/chat') await late;
                return response;
            };
        }"""
    )
    say(page, "/reset")
    expect(page.locator(".answer")).to_have_count(0)
    page.evaluate("arrive()")
    expect(page.locator(".hero")).to_be_visible()
    say(page, "/resume 1")
    expect(page.locator(".notice").last).to_contain_text("Back to “Start it”")
    expect(page.locator(".answer")).to_contain_text(["Started."])
    expect(page.locator(".pending .message")).to_have_count(0)

    attach("unused.txt")
    say(page, "/jobs")
    expect(page.locator(".notice").last).to_contain_text("The files were not saved")
    site.llama.script("It says x.")
    attach("aside.txt")
    say(page, "/btw What is in it?")
    expect(page.locator(".answer").last).to_contain_text("It says x.")
    assert "aside.txt" in site.llama.requests[-1]["messages"][-1]["content"]
    attach("bill.txt")
    say(page, "/remind 9h Pay this")
    expect(page.locator(".notice").last).to_contain_text("is set")
    assert "bill.txt" in site.chat("/jobs").json()["response"]
    assert (site.installation.workdir / "bill.txt").exists()

    say(page, "/forge leave")
    expect(page.locator("h1")).to_contain_text("Assistant")
    page.evaluate(
        """() => {
            Object.defineProperty(document, 'hidden', {value: true, configurable: true});
            document.dispatchEvent(new Event('visibilitychange'));
        }"""
    )
    site.chat("/remind 1s Tea", agentId=agent, sessionId=None)
    page.wait_for_function("() => document.title.startsWith('•')")
    expect(page.get_by_role("button", name="Menu").get_by_label("Something new")).to_be_visible()
    page.evaluate("delete document.hidden; document.dispatchEvent(new Event('visibilitychange'))")
    page.get_by_label("Agent", exact=True).select_option(agent)
    expect(page.locator(".notice").last).to_contain_text("⏰ Tea")
    wait_until(lambda: agent not in site.api.get("/api/waiting").json()["unread"], "the mark to go")

    site.api.delete(f"/api/agents/{agent}")
    assert "Pay this" not in site.chat("/jobs").json()["response"]
    with page.expect_file_chooser():
        press(page, "Attach an image")
    assert "webp" not in page.locator(".composer input[type=file]").get_attribute("accept")
    failures = page.evaluate(
        """async () => {
            const activity = new (await import('/static/js/activity.js')).Activity();
            for (const outcome of ['deferred', 'error']) activity.addCall('a call')({outcome, output: ''});
            return activity.element.querySelector('.failures').textContent;
        }"""
    )
    assert failures == "1 failed"
