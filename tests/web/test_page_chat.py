"""Chatting on the page, in Chromium, against the real services."""

import base64
import json
import re

import pytest
from playwright.sync_api import expect

from tests.fakes.llama import calls, held, says
from tests.processes import PATIENCE, wait_until
from tests.web.site import LAN_NAME, PHONE, package, pasted, press, running_site, say, stored

PIXEL = base64.b64decode("R0lGODlhAQABAAAAACH5BAEKAAEALAAAAAABAAEAAAICTAEAOw==")


def test_an_answer_streams_survives_a_reload_and_can_be_copied(site, visit):
    reply = held(says("Run **this**:\n\n```sh\necho '<hi>'\n```"), after_text=True)
    site.llama.script(reply)
    page = visit()
    page.get_by_role("button", name="Look around").click()
    page.keyboard.press("Enter")

    expect(page.locator(".live strong")).to_have_text("this")
    page.reload()
    expect(page.locator(".live pre")).to_have_text("echo '<hi>'")
    reply.gate.set()
    press(page.locator(".answer"), "Copy code")

    assert page.evaluate("isSecureContext") is False
    assert pasted(page) == "echo '<hi>'"
    expect(page.locator(".live")).to_be_hidden()
    assert stored(page, "chat-messages-main")[1].keys() == {"id", "role", "content", "timestamp"}
    assert [each["role"] for each in stored(page, "chat-messages-main")] == ["user", "assistant"]

    page.get_by_label("Agent", exact=True).select_option("lead")
    expect(page.locator(".greeting")).to_have_text("Lead")
    page.get_by_label("Agent", exact=True).select_option("main")
    expect(page.locator(".answer")).to_have_count(1)
    press(page, "New Chat")
    expect(page.locator(".hero")).to_be_visible()
    press(page, "Show earlier messages")
    expect(page.locator(".answer").last).to_contain_text("Run this")


def test_a_column_beyond_a_phones_edge_does_not_make_its_row_tall(site, visit):
    row = "| /dev/nvme0n1p2 | 900G | /srv/backup | The main disk of the server |"
    site.llama.script(f"| Disk | Size | Mounted on | Notes |\n|-|-|-|-|\n{row}")
    page = visit(PHONE)

    say(page, "Show the disks")

    expect(page.locator(".answer tr")).to_have_count(2)
    head, body = (each.bounding_box()["height"] for each in page.locator(".answer tr").all())
    assert body < 2 * head


def test_an_approval_outlasts_a_reload_and_stop_ends_the_turn(site, visit):
    target = site.installation.home / "approved.txt"
    endless = held(says("Never finished"), after_text=True)
    site.llama.script(calls("file_write", path=str(target), content="yes\n"), endless)
    page = visit()

    say(page, "Write it")
    expect(page.locator(".prompt .verbatim")).to_contain_text("+yes")
    page.reload()
    press(page, "Allow")

    expect(page.locator(".outcome")).to_have_text("Allowed")
    expect(page.locator(".choices")).to_have_count(0)
    assert endless.started.wait(PATIENCE)
    assert target.read_text() == "yes\n"
    expect(page.locator(".live")).to_have_text("Never finished")
    press(page, "Stop")
    assert endless.hung_up.wait(PATIENCE)
    expect(page.get_by_role("button", name="Stop")).to_be_hidden()
    expect(page.locator(".bubble")).to_have_text(["Write it"])
    expect(page.locator(".unfinished")).to_have_text("Never finished")

    expect(page.locator(".step")).to_be_hidden()
    page.locator(".activity > summary").click()
    page.locator(".step > summary").click()
    expect(page.locator(".step .code-added")).to_have_text("+yes")


@pytest.mark.parametrize("service", ["web", "orchestrator"])
def test_a_message_typed_while_a_service_is_down_is_answered_once(site, visit, service):
    site.llama.script("First.", "Second.")
    page = visit()
    say(page, "One")
    expect(page.locator(".answer")).to_have_count(1)

    site.installation.kill(service)
    try:
        expect(page.get_by_text("Reconnecting")).to_be_visible()
        say(page, "Two")
        expect(page.locator(".pending")).to_have_text("Two")
    finally:
        site.installation.start(service)

    expect(page.locator(".timeline .message")).to_have_text(["One", "First.", "Two", "Second."])
    expect(page.get_by_text("Reconnecting")).to_be_hidden()
    assert len(site.llama.requests) == 2


def test_two_tabs_keep_their_own_agents_and_each_others_waiting_messages(site, visit):
    site.llama.respond = lambda body: "Received."
    first = visit()
    expect(first.locator(".hero")).to_be_visible()
    second = first.context.new_page()
    second.goto(first.url)
    press(second, "+ Create new")
    first.reload()
    expect(first.locator("h1")).to_contain_text("Assistant")

    first.context.route("**/api/chat", lambda route: route.abort())
    say(first, "From the first")
    wait_until(lambda: stored(second, "chat-outbox"), "the other tab to see the message")
    say(second, "From the second")
    wait_until(lambda: len(stored(first, "chat-outbox")) == 2, "both messages to be kept")
    first.close()
    second.context.unroute("**/api/chat")
    second.reload()
    expect(second.locator(".timeline .message")).to_have_text(["From the second", "Received."])
    second.get_by_label("Agent", exact=True).select_option("main")

    expect(second.locator(".timeline .message")).to_have_text(["From the first", "Received."])


def test_a_small_scroll_up_stays_put_while_a_long_answer_arrives(site, visit):
    more = held(says("More.\n\n" * 40))
    site.llama.script("| a |\n|---|\n| b<br>c |\n\n- [x] done\n\n" + "Line.\n\n" * 40, more)
    page = visit()
    say(page, "One")
    expect(page.locator("td")).to_have_js_property("innerText", "b\nc")
    expect(page.locator(".task input")).to_be_checked()
    say(page, "Two")
    expect(page.locator(".timeline .bubble")).to_have_count(2)
    expect(page.locator(".progress")).to_be_in_viewport(ratio=1)

    page.locator(".scroller").evaluate("element => element.scrollBy(0, -20)")
    expect(page.get_by_label("Jump to the latest")).to_be_visible()
    more.gate.set()

    expect(page.locator(".answer")).to_have_count(2)
    expect(page.locator(".bubble").last).to_be_in_viewport()
    press(page, "Jump to the latest")
    expect(page.locator(".answer p").last).to_be_in_viewport()


def test_dropped_files_reach_the_folder_and_sent_ones_download(site, visit):
    site.llama.script(calls("send_file", path="dropped.txt"), "Here it is.")
    page = visit()
    expect(page.locator(".hero")).to_be_visible()
    dropped = page.evaluate_handle(
        "() => { const data = new DataTransfer(); data.items.add(new File(['привет'], 'dropped.txt')); return data }"
    )

    page.dispatch_event("main", "drop", {"dataTransfer": dropped})
    with page.expect_file_chooser() as choosing:
        press(page, "Attach an image")
    choosing.value.set_files({"name": "dot.gif", "mimeType": "image/gif", "buffer": PIXEL})
    expect(page.get_by_text("This model cannot see images")).to_be_visible()
    say(page, "Send the text back")
    with page.expect_download() as downloading:
        page.locator(".notice a.file").click()

    assert downloading.value.path().read_text() == "привет"
    assert (site.installation.workdir / "dot.gif").read_bytes() == PIXEL
    expect(page.locator(".user img")).to_have_js_property("naturalWidth", 1)


def test_what_a_browser_already_holds_is_taken_in_and_follows_the_owner(site, visit):
    about = package("Old Friend")
    agent_id, session = about["agentId"], "session-old-1731672000000-abc123"
    hints = about.pop("hints")
    pin = about | hints | {"pinnedAt": "2025-11-15T10:30:00.000Z", "note": "From before"}
    broken = {"agentId": "custom-broken", "displayName": "Broken"}
    messages = [
        {"id": "1", "role": "user", "content": "I like teal", "timestamp": "2025-11-15T10:31:00.000Z"},
        {"id": "2", "role": "assistant", "content": "**Noted**", "timestamp": "2025-11-15T10:32:00.000Z"},
    ]
    storage = {
        "pinned-agents": json.dumps([pin, broken]),
        f"chat-session-{agent_id}": session,
        f"chat-messages-{agent_id}": json.dumps(messages),
    }
    site.llama.script("Teal.")
    old = visit(storage=storage)
    expect(old.get_by_text("“Broken” stays only in this browser")).to_be_visible()
    expect(old.locator(".hero")).to_be_visible()
    assert stored(old, "pinned-agents") == [pin, broken]

    phone = visit(PHONE)
    press(phone, "Pinned agents")
    press(phone, "Start chat")
    expect(phone.locator(".marker")).to_be_visible()
    say(phone, "Which colour?")

    expect(phone.locator(".message")).to_have_text(["I like teal", "Noted", "Which colour?", "Teal."])
    assert "I like teal" in site.llama.requests[0]["messages"][-1]["content"]
    assert phone.evaluate("key => localStorage[key]", f"chat-session-{agent_id}") == session
    assert stored(phone, "pinned-agents") == [pin]

    press(phone, "Pinned agents")
    press(phone, "Remove Old Friend from pins")
    expect(phone.get_by_text("No pinned agents yet")).to_be_visible()
    old.reload()
    expect(old.locator(".hero")).to_be_visible()
    assert stored(old, "pinned-agents") == [broken]


def test_a_phone_signs_in_with_the_one_time_link(site, visit):
    (link,) = re.findall(r"http\S+#code=\w+", site.chat("/web").json()["response"])

    expect(visit(PHONE, link=link).locator(".hero")).to_be_visible()
    late = visit(PHONE, link=link)

    expect(late.get_by_role("alert")).to_contain_text("used already")
    late.get_by_label("Link or token").fill(site.link)
    press(late, "Sign in")
    expect(late.locator(".hero")).to_be_visible()

    # Safari empties an unvisited site's storage, and keeps its cookie.
    late.evaluate("localStorage.clear(); sessionStorage.clear()")
    late.goto("about:blank")
    (link,) = re.findall(r"http\S+#code=\w+", site.chat("/web").json()["response"])
    late.goto(link.replace("127.0.0.1", LAN_NAME))
    expect(late.locator(".hero")).to_be_visible()
    assert late.url == f"http://{LAN_NAME}:{site.port}/"


def test_the_page_speaks_russian_and_shows_a_workflows_citations(tmp_path, browser, workflow):
    workflow.answer(
        {"response": "Готово.", "citations": ["https://www.example.org/a", "javascript:alert(1)"]}
    )
    with running_site(tmp_path, language="ru", forge={"morgan_webhook": workflow.url}) as site:
        page = browser.new_page()
        page.goto(site.link)

        press(page, "+ Создать")
        expect(page.locator(".greeting")).to_have_text("Давайте создадим агента")
        page.get_by_label("Сообщение: Морган").fill("Привет")
        press(page, "Отправить")

        expect(page.locator(".citations li")).to_have_text(["1example.org", "2javascript:alert(1)"])
        expect(page.locator(".citations a")).to_have_count(1)
        assert site.chat("Привет", images=[""] * 21).json()["error"].startswith("Сократите поле images")
        expect(page.locator("html")).to_have_attribute("lang", "ru")
        page.close()


def test_a_night_outlives_a_new_chat_and_its_report_comes(site, visit):
    site.llama.script(step := held(says("Counted.")))
    page = visit()
    say(page, "/night Count the sheep")
    wait_until(step.started.is_set)
    expect(page.get_by_text("It starts now")).to_be_visible()

    press(page, "New Chat")
    expect(page.get_by_text("It starts now")).to_be_hidden()
    step.gate.set()

    expect(page.get_by_text("Counted.")).to_be_visible()
