"""Questions about hosts as the owner meets them: by day, at night, and for `web_fetch`."""

from urllib.request import urlopen

import pytest

from tests.fakes.llama import calls, says
from tests.orchestrator.prompts import last_said
from tests.processes import free_port
from tests.toolrunner.web.site import Site

SCRIPT = calls("shell_execute", command="sh get.sh")


@pytest.fixture
def site(stack, work):
    stack.reload(permission={}, nudges=False)
    with Site() as each:
        each.page("/", "reached")
        each.host = f"localhost:{each.server_port}"
        (work / "get.sh").write_text(f"echo ran >> runs; curl -s {each.url}")
        yield each


def test_the_connection_waits_for_the_owner_even_across_a_restart(stack, chat, llama, site, work):
    llama.script(SCRIPT, SCRIPT, "Done.")
    seq = chat.say("Get it")
    asked = chat.wait_for("approval_asked")
    assert site.host in asked.display.markdown and asked.display.verbatim == "sh get.sh"
    assert not site.requests

    stack.crash()
    chat.say(f"/always {asked.seq}")
    chat.settled(seq)

    assert [each.content.split()[0] for each in chat.results()] == ["reached"] * 2
    assert (work / "runs").read_text() == "ran\nran\n"
    assert site.host in chat.reply("/permissions")


def test_a_refusal_lets_the_command_end_and_tells_the_model_the_host(chat, llama, site):
    llama.script(SCRIPT, "It was refused.")
    seq = chat.say("Get it")
    chat.wait_for("approval_asked")

    chat.say("/deny use the file")
    chat.settled(seq)

    told = chat.results()[-1].content
    assert f"{site.host} was not allowed" in told and "use the file" in told and not site.requests


def test_at_night_hosts_are_put_aside_and_the_call_runs_again_once_allowed(chat, llama, site, work):
    with Site() as other:
        (work / "get.sh").write_text(f"curl -s {site.url}; curl -s {other.page('/', ' both')}")
        llama.script(SCRIPT, "I could not reach them.", "Now I have.")
        chat.ask("/night Get it")
        told = last_said(llama.requests[-1])
        assert site.host in told and "put aside" in told and not site.requests

        asked = chat.wait_for(lambda event: event.HasField("approval_asked") and event.display.buttons)
        assert len(asked.approval_asked.request.hosts) == 2
        chat.say(f"/allow {asked.seq}")
        chat.next_report(asked.seq)

    assert "reached both" in last_said(llama.requests[-1])


def test_web_fetch_follows_what_the_owner_and_the_page_gave_and_asks_about_the_rest(chat, llama, site):
    site.page("/start", f"Go on at {site.page('/next(1)', 'the end')}.")
    steps = (calls("web_fetch", url=site.url + path) for path in ("/start", "/next(1)", "/start?key=1"))
    llama.script(*steps, "Done.")

    seq = chat.say(f"Read {site.url}/start, please")
    asked = chat.wait_for("approval_asked")
    chat.say("/deny")
    chat.settled(seq)

    assert asked.approval_asked.request.subject.endswith("?key=1")
    assert [each.path for each in site.requests] == ["/start", "/next(1)"]


def test_a_server_that_a_turn_leaves_running_is_opened_with_a_tap(stack, chat, llama, work):
    stack.reload(permission={}, nudges=False)
    port = free_port()
    url = f"http://127.0.0.1:{port}/"
    (work / "index.html").write_text("served")
    (work / "get.sh").write_text(f"python3 -m http.server {port} & until curl -s {url}; do sleep 0.05; done")
    llama.script(SCRIPT, "It runs.", calls("time_get"), "Still.")

    chat.ask("Serve it")
    offer = chat.wait_for(lambda event: event.display.buttons and str(port) in event.display.markdown)
    chat.ask("And now?")
    opened = chat.press(offer, f"Open {port} here")

    assert url in opened.display.markdown and urlopen(url).read() == b"served"
    assert chat.shown().count(offer.display.markdown) == 1
    chat.press(opened, "Close")
    with pytest.raises(OSError):
        urlopen(url)
    assert "No such server" in chat.reply("/open 1")


def test_the_model_learns_a_secrets_name_and_not_its_value(stack, chat, llama):
    stack.installation.command("secret", "set", "HA_TOKEN", "ha.lan:8123", input="never-shown")
    llama.script("Hello.")
    chat.ask("Hi")
    stack.installation.command("secret", "remove", "HA_TOKEN")

    assert "$HA_TOKEN: ha.lan:8123" in str(llama.requests[-1]) and "never-shown" not in str(llama.requests)


def test_a_watch_and_a_goals_check_ask_once_for_the_host_that_they_name(chat, llama, site):
    chat.say(f"/watch 1h curl -s {site.url}")
    asked = chat.wait_for("approval_asked")
    assert site.host in asked.display.markdown and not site.requests
    chat.say("/allow")
    chat.wait_for("turn_ended")
    assert len(site.requests) == 1

    llama.respond = lambda body: says("It is up.")
    seq = chat.say(f"/goal Bring it up\ncheck: curl -sf {site.url}")
    chat.wait_for("approval_asked")
    chat.say("/allow")
    chat.settled(seq)

    assert len(site.requests) > 1 and len(chat.events("approval_asked")) == 2
