"""The prompt cache of a real llama-server. It reads every prompt with a tiny model; the replies are scripted."""

import json
from functools import partial

import httpx
import pytest

from tests.chat import Chat
from tests.fakes.llama import FakeLlama, Handler, calls
from tests.processes import wait_until
from tests.real_model import running_llama

pytestmark = pytest.mark.real

STEP_SECONDS = 120
NUMBERS = "My numbers are " + " ".join(map(str, range(100, 800)))  # About 1,400 tokens.


class Relay(Handler):
    """Passes everything on, but has the real server only read a chat's prompt."""

    def _route(self, raw):
        body = json.loads(raw) if raw else None
        if is_chat := self.path == "/v1/chat/completions":
            body |= {"stream": False, "max_tokens": 1}
        url = self.llama.real_url + self.path
        response = httpx.request(self.command, url, json=body, timeout=STEP_SECONDS, trust_env=False)
        if not (is_chat and response.is_success):
            self._send_json(response.json(), response.status_code)
            return
        self.llama.real_timings.append(response.json()["timings"])
        self.llama._use_slot = lambda *_: response.json()["timings"]["cache_n"]
        self.llama._prompt_tokens = lambda _: [""] * response.json()["usage"]["prompt_tokens"]
        self._chat(raw)


class RelayedLlama(FakeLlama):
    handler = Relay


def reply(mode, action, **arguments):
    if mode == "guided":
        return json.dumps({"kind": "order", "action": action, **arguments})
    return calls(action, **arguments)


def answer(mode, request):
    kind = {"kind": "talk"} if '"talk"' in json.dumps(request.get("response_format")) else {}
    return json.dumps(kind | {"action": "answer", "text": "Ok."}) if mode == "guided" else "Ok."


@pytest.mark.parametrize("mode", ["native", "guided"])
@pytest.mark.parametrize(
    "arguments",
    [(), ("--parallel", "1"), ("--parallel", "4", "--kv-unified")],
    ids=["our own", "one slot", "four slots"],
)
def test_the_main_thread_stays_cached_through_other_work_and_a_restart(
    installation, tmp_path_factory, arguments, mode
):
    root = tmp_path_factory.mktemp("llama")
    with running_llama(root, "--threads", "1", *arguments, is_tiny=True) as real, RelayedLlama() as llama:
        llama.real_url, llama.real_timings = real.url, []
        llama.respond = partial(answer, mode)
        installation.configure(llama_server_url=None, local_model={"port": llama.port}, tool_mode=mode)
        installation.configure(agents={"scout": {"description": "Looks around."}})
        installation.start("toolrunner", "orchestrator")
        wait_until(lambda: "warmed" in installation.log("orchestrator"), "the warm-up", STEP_SECONDS)
        main, second, shares = Chat(installation), Chat(installation), {}

        def wait_for(chat, is_wanted):
            return wait_until(lambda: next(filter(is_wanted, chat.events()), None), "an event", STEP_SECONDS)

        def ask(chat, text):
            seq = chat.say(text)
            wait_for(chat, lambda event: seq in event.settles)
            cached, read = llama.real_timings[-1]["cache_n"], llama.real_timings[-1]["prompt_n"]
            return cached / (cached + read)

        ask(main, NUMBERS)
        ask(main, NUMBERS.replace("My", "Her"))
        llama.script(reply(mode, "task", subagent_type="scout", prompt="Look around"))
        shares["a subagent"] = ask(main, "Have it explored")
        assert any(event.HasField("model_replied") and event.thread != "main" for event in main.events())

        llama.script(reply(mode, "schedule", task="Check the disk", when="+1s"))
        main.say("Check the disk in a second")
        main.press(wait_for(main, lambda event: event.HasField("approval_asked")), "Allow")
        wait_for(main, lambda event: event.HasField("task_ending"))
        ask(second, "Hello")
        shares["a job and a second chat"] = ask(main, "And now?")

        real.kill()
        real.start()
        shares["a restart"] = ask(main, "Still there?")

    print("Cached and read:", [(each["cache_n"], each["prompt_n"]) for each in llama.real_timings])
    print(*(f"Cached after {what}: {share:.1%}" for what, share in shares.items()), sep="\n")
    assert "a model request failed" not in installation.log("orchestrator")
    assert min(shares.values()) >= 0.95
