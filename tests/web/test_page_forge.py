"""Designing, keeping and sharing agents on the page, in Chromium, against the real services."""

import json

from playwright.sync_api import expect

from tests.fakes.llama import calls, held, says
from tests.processes import wait_until
from tests.web.site import LAN_NAME, PHONE, SAMPLES, constrained, design, package, pasted, press, say, stored

HOSTILE = '<img src=x onerror=alert(1)><script>alert(2)</script>"><svg onload=alert(3)>'


def test_from_interview_to_try_out_to_refining_to_use(site, visit):
    payload = package()
    last_answer = held(says("No notes found."))
    site.llama.script("Which sources should it trust?", constrained(payload))
    site.llama.script(json.dumps({"requests": SAMPLES}), "It is **not**.", "Sometimes.", last_answer)
    site.llama.script(constrained(payload | {"systemPrompt": "You are brief."}), "Hello from Aurora.")
    page = visit()
    card = page.get_by_label("Agent card").last

    press(page, "+ Create new")
    say(page, "I want a researcher")
    expect(page.locator(".answer")).to_have_text("Which sources should it trust?")
    press(page, "Create it now")
    page.wait_for_function("() => document.querySelectorAll('.card .loading li').length === 3")
    expect(card.locator("h3")).to_have_text("Aurora Researcher")
    expect(card.locator(".tags li")).to_have_text(payload["tags"])
    expect(card.locator(".badge")).to_have_text("Ready")

    card.get_by_label("System prompt").fill("You are Aurora, edited.")
    press(card, "Try out")
    expect(card.locator(".trial-answer")).to_have_text(["It is not.", "Sometimes."])
    page.reload()
    expect(card.get_by_label("System prompt")).to_have_value("You are Aurora, edited.")
    last_answer.gate.set()
    expect(card.locator(".trial-answer")).to_have_count(3)
    expect(card.locator(".trial-request")).to_have_text(SAMPLES)
    assert site.llama.requests[-1]["messages"][0]["content"] == "You are Aurora, edited."
    assert site.library()["agents"] == []

    card.get_by_label("Your remark for Morgan").fill("Too wordy")
    press(card, "Refine")
    expect(page.locator(".card h3")).to_have_count(2)
    told = json.dumps(site.llama.requests[-1]["messages"])
    assert "Too wordy" in told and "No notes found." in told and "Aurora, edited." in told

    press(card, "Use now")
    expect(page.locator(".marker")).to_have_text("✓ Now chatting with Aurora Researcher")
    say(page, "Hello")
    expect(page.locator(".answer")).to_be_visible()
    page.reload()
    expect(page.locator(".timeline > *")).to_have_text(
        ["✓ Now chatting with Aurora Researcher", "Hello", "Hello from Aurora."]
    )
    assert site.llama.requests[-1]["messages"][0]["content"].startswith("You are brief.")


def test_pins_are_reordered_by_mouse_keys_and_touch(site, visit):
    def order():
        names = {
            each["package"]["agentId"]: each["package"]["displayName"] for each in site.library()["agents"]
        }
        return "".join(names[pin["agentId"]] for pin in site.library()["pins"])

    def centre(page, name):
        box = page.get_by_label(f"Move {name}:").bounding_box()
        return {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}

    for name in "AB":
        site.api.post("/api/pins", json={"package": package(name)})
    page = visit()
    press(design(site, page, package("C")), "Pin")
    page.get_by_label("Note").fill("For papers")
    page.keyboard.press("Enter")
    expect(page.locator(".marker")).to_have_text("✓ Agent pinned: C")
    press(page, "Pinned agents")
    expect(page.locator(".drawer .count")).to_have_text("3")
    expect(page.locator(".pin .note")).to_have_text("For papers")

    start, goal = centre(page, "C"), centre(page, "A")
    page.mouse.move(**start)
    page.mouse.down()
    page.mouse.move(**goal, steps=4)
    page.mouse.up()
    wait_until(lambda: order() == "CAB", "the drag")

    page.get_by_label("Move B:").focus()
    page.keyboard.press("ArrowUp")
    page.keyboard.press("ArrowUp")
    wait_until(lambda: order() == "BCA", "the keys")
    page.reload()
    press(page, "Pinned agents")
    expect(page.locator(".pin h3")).to_have_text(["B", "C", "A"])
    assert [pin["displayName"] for pin in stored(page, "pinned-agents")] == ["B", "C", "A"]

    phone = visit(PHONE)
    press(phone, "Pinned agents")
    start, goal = centre(phone, "B"), centre(phone, "C")
    finger = phone.context.new_cdp_session(phone)
    for kind, points in (
        ("Start", [start]),
        ("Move", [start | {"y": start["y"] + 30}]),
        ("Move", [goal]),
        ("End", []),
    ):
        finger.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})
    wait_until(lambda: order() == "CBA", "the touch")


def test_a_shared_link_or_file_is_previewed_before_it_is_imported(site, visit):
    payload = package(systemPrompt="Ты — исследователь.\n" * 3000)
    site.register(payload)
    page = visit(PHONE, storage={"active-agent": payload["agentId"]})
    press(page, "Edit agent")
    press(page, "Share")
    with page.expect_download() as downloading:
        page.get_by_role("link", name="Download file").click()
    press(page, "Copy link")
    press(page.get_by_role("dialog", name="Share Aurora"), "Close")
    press(page, "Delete")
    press(page.get_by_role("dialog", name="Delete Aurora"), "Delete")
    expect(page.locator("h1")).to_contain_text("Assistant")
    link = pasted(page)
    assert json.loads(downloading.value.path().read_text()) == payload
    assert site.token not in link

    preview = page.get_by_role("dialog", name="Preview before import")
    page.goto(link)
    expect(preview.get_by_label("System prompt")).to_have_value(payload["systemPrompt"])
    press(preview, "Close")

    press(page, "Menu")
    press(page, "Import an agent")
    page.get_by_label("Link", exact=True).fill(link[:-40])
    press(page, "Preview")
    expect(page.get_by_text("The link is cut short")).to_be_visible()
    page.get_by_label("Link", exact=True).fill(link.replace(LAN_NAME, "another-gateway.test"))
    press(page, "Preview")
    press(preview, "Close")

    press(page, "Menu")
    press(page, "Import an agent")
    page.locator("dialog input[type=file]").set_input_files(downloading.value.path())
    expect(preview.get_by_text("Read-only", exact=True)).to_be_visible()
    assert site.library()["agents"] == []
    press(preview, "Use now")
    expect(page.locator("h1")).to_contain_text("Aurora Researcher")


def test_by_keyboard_alone_an_agent_is_granted_a_tool_and_edited(site, visit):
    def tab_to(control):
        expect(control).to_be_visible()
        for _ in range(40):
            if control.evaluate("element => element === document.activeElement"):
                return
            page.keyboard.press("Tab")
        raise AssertionError(f"Tab never reaches {control}")

    payload = package()
    site.register(payload)
    site.llama.script(calls("file_write", path="granted.txt", content="ok"), "Written.")
    page = visit(storage={"active-agent": payload["agentId"]})

    tab_to(page.get_by_role("button", name="Edit agent"))
    page.keyboard.press("Enter")
    tab_to(page.locator("summary", has_text="Tools"))
    page.keyboard.press("Enter")
    tab_to(page.get_by_role("switch", name="Edit files Create"))
    page.keyboard.press("Space")
    expect(page.locator("summary", has_text="Tools")).to_contain_text("Edit files")
    tab_to(page.get_by_label("System prompt"))
    page.keyboard.press("Control+A")
    page.keyboard.insert_text("You write files.")
    tab_to(page.get_by_role("button", name="Save"))
    page.keyboard.press("Enter")
    expect(page.locator(".toast").last).to_have_text("Saved")
    page.keyboard.press("Escape")
    expect(page.get_by_role("dialog")).to_have_count(0)
    page.keyboard.type("Write it")
    expect(page.locator("#message")).to_have_value("Write it")
    page.keyboard.press("Enter")

    expect(page.locator(".answer > div")).to_have_text(["Created granted.txt.", "Written."])
    assert (site.installation.workdir / "granted.txt").read_text() == "ok"
    assert site.llama.requests[0]["messages"][0]["content"] == "You write files."


def test_hostile_markup_in_every_field_stays_text(site, visit):
    markdown = (
        f"{HOSTILE}\n\n![leak](http://other.test/p.png) [go](javascript:alert(4))\n\n```<b>\n{HOSTILE}\n```"
    )
    hints = {"recommendedIcon": "<img src=я>", "whenToUse": HOSTILE}
    payload = package(
        HOSTILE, summary=HOSTILE, tags=[HOSTILE], systemPrompt=f"</textarea>{HOSTILE}", hints=hints
    )
    (site.installation.workdir / "hostile.html").write_text(HOSTILE)
    page = visit(PHONE)
    requested = []
    page.on("request", lambda request: requested.append(request.url))

    def assert_harmless():
        assert (
            page.locator("body :is(script, svg[onload], img:not(.brand img), a[href^=javascript])").count()
            == 0
        )
        assert page.evaluate(
            "[...document.querySelectorAll('.scroller, dialog')].every(e => e.scrollWidth <= e.clientWidth)"
        )

    card = design(site, page, payload)
    expect(card.locator("h3")).to_have_text(HOSTILE)
    site.llama.script(json.dumps({"requests": [f"{n} {HOSTILE}" for n in range(3)]}), *[markdown] * 3)
    press(card, "Try out")
    expect(card.locator(".trial-answer").nth(2)).to_contain_text(HOSTILE)
    press(card, "Pin")
    page.get_by_label("Note").fill(HOSTILE)
    press(page.get_by_role("dialog"), "Pin")
    expect(page.locator(".marker")).to_contain_text(HOSTILE)
    press(page, "Pinned agents")
    expect(page.locator(".pin .note")).to_have_text(HOSTILE)
    assert_harmless()

    (site.installation.workdir.parent / HOSTILE).mkdir(parents=True)
    reading = says(markdown, reasoning=HOSTILE) + calls("file_read", path="hostile.html")
    site.llama.script(reading, calls("file_read", path=f"../{HOSTILE}"), markdown)
    press(page, "Start chat")
    expect(page.locator(".greeting")).to_have_text(HOSTILE)
    say(page, HOSTILE)
    expect(page.locator(".prompt .verbatim")).to_contain_text(HOSTILE)
    press(page, "Deny")
    expect(page.locator(".answer")).to_contain_text(HOSTILE)
    page.evaluate("document.querySelectorAll('details').forEach(each => { each.open = true })")
    expect(page.locator(".step .verbatim").first).to_contain_text(HOSTILE)
    expect(page.locator(".bubble")).to_have_text(HOSTILE)
    assert_harmless()
    assert {url.split("/")[2] for url in requested} == {f"{LAN_NAME}:{site.port}"}
