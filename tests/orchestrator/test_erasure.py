"""What an owner deletes is gone from search and from the bytes of the database."""

import json

from gateway.v1.events_pb2 import Event
from gateway.v1.forge_pb2 import RegisterAgentRequest
from gateway.v1.forge_pb2_grpc import ForgeStub
from tests.chat import Chat
from tests.fakes.llama import calls
from tests.orchestrator.jobs import sql
from tests.processes import wait_until
from tests.web.site import package


def stored(stack):
    files = list(stack.installation.root.rglob("events.db*"))
    assert files
    return b"".join(path.read_bytes() for path in files)


def converse(chat, llama, word, **more):
    llama.script(f"Told {word}", f"Aside {word}")
    chat.ask(f"About the {word}. " + "Padding. " * 1000, **more)
    chat.say(f"/btw What of the {word}?", **more)
    chat.wait_for(lambda event: f"Aside {word}" in event.display.markdown)


def test_a_deleted_agents_chat_goes_with_its_tasks_and_jobs(stack, llama):
    payload = package()
    name = payload["agentId"]
    main, own = (Chat(stack.installation, f"web:{name}-{each}") for each in ("main", "own"))
    forge = ForgeStub(stack.installation.channel("orchestrator"))
    forge.RegisterAgent(RegisterAgentRequest(source=json.dumps(payload).encode()))
    converse(own, llama, "xylophonist", agent=name)
    own.ask("/remind 5h xylophonist", agent=name)
    converse(main, llama, "quartermaster")
    assert b"xylophonist" in stored(stack)

    main.ask(f"/forge delete {name} yes")

    wait_until(lambda: b"xylophonist" not in stored(stack))
    llama.script(calls("search_notes", query="xylophonist quartermaster"), "Found.")
    main.ask("What did we say?")
    assert "quartermaster" in main.results()[-1].content and "xylo" not in main.results()[-1].content


def test_what_retention_drops_goes_with_its_tasks(stack, chat, llama):
    converse(chat, llama, "zookeeper")
    chat.ask("/reset")
    old = sql(stack.installation, "SELECT chat, seq, data FROM events WHERE chat LIKE ?", f"%{chat.name}")
    converse(chat, llama, "yachtsman")
    for name, seq, data in old:
        event = Event.FromString(data)
        event.time_ms -= 400 * 86_400_000
        update = "UPDATE events SET data = ? WHERE chat = ? AND seq = ?"
        sql(stack.installation, update, event.SerializeToString(), name, seq)
        sql(
            stack.installation,
            "UPDATE history SET time_ms = ? WHERE time_ms = ?",
            event.time_ms,
            event.time_ms + 400 * 86_400_000,
        )

    stack.reload(keep_conversations_days=365)
    stack.crash()

    wait_until(lambda: b"zookeeper" not in stored(stack))
    assert b"What of the yachtsman" in stored(stack)
