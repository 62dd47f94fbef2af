"""The server's news and other chats' questions, on the page, with no VK."""

from playwright.sync_api import expect

from tests.chat import Chat
from tests.web.site import press


def test_an_alert_reaches_the_page_and_the_terminal(site, visit):
    page = visit()
    expect(page.locator(".hero")).to_be_visible()

    site.installation.command("notify", "The backup failed")

    expect(page.get_by_text("The backup failed")).to_have_count(1)
    terminal = Chat(site.installation, "cli:default")
    assert [each.display.verbatim for each in terminal.events("note_left")] == ["The backup failed"]


def test_another_chats_question_is_answered_on_the_page(site, visit):
    target, terminal = site.installation.home / "from-the-terminal", Chat(site.installation)
    seq = terminal.say(f"/sh touch {target}")
    terminal.wait_for("approval_asked")
    page = visit()

    press(page, "A question waits in another chat")
    expect(page.get_by_text(f"Waits in {terminal.name}")).to_be_visible()
    press(page, "Allow")

    terminal.settled(seq)
    assert target.exists()
    expect(page.get_by_text("A question waits in another chat")).to_be_hidden()
