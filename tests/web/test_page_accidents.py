"""Double taps, bad links and a second browser, in Chromium, against the real services."""

import json
import re

from playwright.sync_api import expect

from tests.fakes.llama import calls, held, says
from tests.processes import PATIENCE
from tests.web.site import PHONE, SAMPLES, constrained, design, package, press, say

# In the page, so that the gap between the taps does not depend on how busy the machine is.
TAP_AS_IT_APPEARS = """selector => new MutationObserver((_, observer) => {
    const button = document.querySelector(selector);
    if (!button) return;
    observer.disconnect();
    setTimeout(() => { button.click(); window.tapped = true }, 450);
}).observe(document.body, { subtree: true, childList: true, attributes: true })"""


def test_no_stray_or_offline_tap_stops_or_approves_anything(site, visit):
    first, second = (site.installation.home / f"{name}.txt" for name in ("read", "unread"))
    lines = "".join(f"Line {number} of a report that is too long for one message.\n" for number in range(70))
    site.llama.script(calls("shell_execute", command="ls missing"))
    site.llama.script(calls("file_write", path=str(first), content="1"))
    site.llama.script(calls("file_write", path=str(second), content="2"))
    site.llama.script(calls("file_write", path="long.txt", content=lines), "Done.")
    page = visit(PHONE)
    question = page.locator(".prompt:not(.closed)")

    page.locator("#message").fill("Write them")
    page.evaluate(
        """() => {
            document.querySelector('[aria-label=Send]').click();
            setTimeout(() => document.querySelector('.stop').click(), 450);
        }"""
    )
    expect(question.get_by_role("button", name="Allow", exact=True)).to_be_enabled()
    page.evaluate(TAP_AS_IT_APPEARS, ".prompt.closed ~ .prompt .choices .primary")
    press(question, "Allow")
    page.wait_for_function("() => window.tapped")
    expect(question).to_contain_text("unread.txt")

    page.context.set_offline(True)
    press(question, "Allow")
    expect(page.locator(".toast")).to_contain_text("did not answer")
    page.context.set_offline(False)
    page.get_by_label("Agent", exact=True).select_option("lead")
    page.get_by_role("button", name="Menu").get_by_label("Waits for your answer").click()
    press(page, "Assistant Waits for your answer")
    press(question, "Deny")

    expect(page.locator(".outcome")).to_have_text(["Allowed", "Denied"])
    expect(page.locator(".message > .receipt:first-child", has_text="long.txt")).to_be_visible()
    assert first.exists() and not second.exists()
    expect(page.locator(".activity > summary .failures")).to_have_text(["1 failed", "denied", ""])
    for message in (".user", ".prompt", ".answer"):
        expect(page.locator(f"{message} time").last).to_have_attribute("data-label", re.compile(r"\d\d:\d\d"))

    say(page, "/diff")
    expect(page.locator(".notice .code-added", has_text="of a report")).to_have_count(70)
    (site.installation.workdir / "long.txt").write_text("Edited by hand")
    say(page, "/undo")
    press(page, "Overwrite them too")
    expect(page.locator(".notice .outcome")).to_have_text("Undone")
    say(page, "/undo")
    expect(page.locator(".notice .outcome")).to_have_text("Brought back")


def test_files_stay_with_their_message_on_a_slow_link_and_through_a_reload(site, visit):
    def attach(name):
        file = {"name": name, "mimeType": "text/plain", "buffer": name.encode()}
        page.locator(".composer input[type=file]").set_input_files(file)

    site.llama.script("Got them.")
    page, slow = visit(), []
    page.route("**/api/files?name=slow*", lambda route: slow.append(route))
    page.locator("#message").fill("For the assistant")
    attach("quick.txt")
    expect(page.locator(".attachments [aria-busy=false]")).to_have_count(1)
    attach("slow-lost.txt")
    page.reload()
    expect(page.locator(".toast")).to_contain_text("slow-lost.txt did not finish uploading")
    expect(page.locator(".attachments .file span")).to_have_text(["quick.txt"])

    attach("slow.txt")
    press(page, "Send")
    expect(page.get_by_text("once its files have uploaded")).to_be_visible()
    page.get_by_label("Agent", exact=True).select_option("lead")
    expect(page.locator(".greeting")).to_have_text("Lead")
    expect(page.locator(".attachments .file")).to_have_count(0)
    page.locator("#message").fill("For the lead, later")
    with page.expect_request("**/api/chat") as sent:
        slow[-1].continue_()

    message = sent.value.post_data_json
    assert (message["agentId"], message["message"]) == ("main", "For the assistant")
    assert [file["name"] for file in message["files"]] == ["quick.txt", "slow.txt"]
    expect(page.locator("#message")).to_have_value("For the lead, later")
    page.locator("nav").get_by_role("button", name="Assistant").click()
    expect(page.locator(".answer")).to_have_text("Got them.")
    expect(page.locator("#message")).to_have_value("")


def test_a_card_never_undoes_what_was_done_elsewhere(site, visit):
    """The API stands for the other browser: the page is told of nothing that it does."""
    payload = package()
    path = f"/api/agents/{payload['agentId']}"

    def agent():
        found = site.api.get(path).json()
        return found["package"]["systemPrompt"], found["grants"]

    def edit_elsewhere(prompt):
        draft = site.api.post("/api/drafts", json=site.api.get(path).json()["package"]).json()
        site.api.put(f"/api/drafts/{draft['id']}", json=payload | {"systemPrompt": prompt})

    def refused(scope):
        expect(scope.locator(".toast", has_text="Nothing was done").last).to_be_visible()
        page.evaluate("document.querySelector('.toasts').replaceChildren()")

    page = visit(PHONE)
    card = design(site, page, payload)
    card.get_by_label("System prompt").fill("A tall prompt.\n" * 20)
    card.locator("h3").scroll_into_view_if_needed()
    expect(card.get_by_role("button", name="Save")).to_be_in_viewport(ratio=1)
    card.get_by_label("System prompt").fill("Saved from a new card.")
    press(card, "Save")
    expect(card.locator(".badge")).to_have_text("Saved")
    assert agent() == ("Saved from a new card.", [])

    web, files = (card.get_by_role("switch", name=re.compile(f"^{name}")) for name in ("Web", "Edit files"))
    card.locator("summary", has_text="Tools").click()
    web.click()
    expect(card.locator("summary", has_text="Tools")).to_contain_text("Web")
    site.api.put(f"{path}/grants", json={"grants": []})
    files.click()
    refused(page)
    files.click()
    expect(card.locator("summary", has_text="Tools")).to_contain_text("Edit files")
    assert agent() == ("Saved from a new card.", ["files"])

    edit_elsewhere("Edited by hand.")
    press(card, "Use now")
    refused(page)
    expect(web).to_be_disabled()
    assert agent() == ("Edited by hand.", ["files"])

    site.llama.script(json.dumps({"requests": SAMPLES}), "One.", "Two.", "Three.")
    site.llama.script(constrained(payload | {"systemPrompt": "Refined."}))
    press(card, "Try out")
    expect(card.locator(".trial-answer").nth(2)).to_be_in_viewport()
    card.get_by_label("System prompt").fill("Typed and not saved.")
    press(card, "Refine")
    expect(page.locator(".card h3")).to_have_count(2)
    assert "Typed and not saved." in json.dumps(site.llama.requests[-1])

    card.get_by_label("System prompt").fill("Refined and edited.")
    press(card, "Save")
    expect(page.get_by_role("dialog")).to_contain_text("will be withdrawn: Edit files")
    press(page, "Replace")
    expect(card.locator(".badge")).to_have_text("Saved")
    assert agent() == ("Refined and edited.", [])

    site.api.post("/api/pins", json={"package": site.api.get(path).json()["package"]})
    press(page, "Pinned agents")
    expect(page.locator(".pin")).to_be_visible()
    edit_elsewhere("Edited again.")
    press(page, "Start chat")
    expect(page.locator(".marker")).to_contain_text("Now chatting")
    assert agent() == ("Edited again.", [])

    endless = held(says("Never finished"))
    site.llama.script(endless)
    say(page, "A secret")
    assert endless.started.wait(PATIENCE)
    press(page, "Edit agent")
    expect(card.locator(".badge")).to_have_text("Pinned")
    site.chat(f"/forge delete {payload['agentId']} yes")
    assert endless.hung_up.wait(PATIENCE)
    expect(page.locator(".toast").last).to_have_text("Aurora Researcher was deleted.")
    expect(card.locator(".badge")).to_have_text("Deleted")
    press(card, "Use now")
    press(page, "Save as new")
    expect(page.locator(".greeting")).to_have_text("Aurora Researcher")
