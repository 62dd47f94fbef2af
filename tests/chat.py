"""A chat as a channel sees it: `Submit` and `Watch` on a real orchestrator."""

import sqlite3
import uuid
from contextlib import closing

from gateway.v1.orchestrator_pb2 import GetStatusRequest, SubmitRequest, UploadFileRequest, WatchRequest
from gateway.v1.orchestrator_pb2_grpc import OrchestratorStub
from tests.processes import PATIENCE


class Chat:
    def __init__(self, installation, name=None):
        self.name = name or f"cli:{uuid.uuid4().hex[:8]}"
        self.stub = OrchestratorStub(installation.channel("orchestrator"))
        self._installation, self._waited_seq = installation, 0

    def tasks(self, condition="1"):
        """The ids of its tasks."""
        with closing(sqlite3.connect(self._installation.root / "state/orchestrator/events.db")) as database:
            query = f"SELECT id FROM tasks WHERE chat = ? AND {condition} ORDER BY id"
            return [number for (number,) in database.execute(query, [self.name])]

    def next_report(self, after_seq):
        return self.wait_for(lambda event: event.seq > after_seq and event.HasField("task_ending"))

    def say(self, text, request_id=None, **fields):
        request = SubmitRequest(
            chat=self.name, request_id=request_id or uuid.uuid4().hex, text=text, **fields
        )
        return self.stub.Submit(request, timeout=PATIENCE, wait_for_ready=True).seq

    def ask(self, text, **fields):
        """Send a message, and return the event that is the last word on it."""
        return self.settled(self.say(text, **fields))

    def reply(self, text, **fields):
        return self.ask(text, **fields).display.markdown

    def settled(self, seq):
        return next(update.event for update in self.updates(seq) if seq in update.event.settles)

    def wait_for(self, wanted):
        """The next event, since the last one waited for, with that body or that passes that test."""
        test = wanted if callable(wanted) else lambda event: event.HasField(wanted)
        event = next(
            each.event for each in self.updates(self._waited_seq) if each.event.seq and test(each.event)
        )
        self._waited_seq = event.seq
        return event

    def wait_for_progress(self, text):
        return next(update.progress for update in self.updates() if text in update.progress.text)

    def press(self, event, label):
        (command,) = (button.command for button in event.display.buttons if button.label == label)
        return self.ask(command)

    def updates(self, after_seq=0, deltas=False):
        request = WatchRequest(chat=self.name, after_seq=after_seq, deltas=deltas)
        stream = self.stub.Watch(request, timeout=PATIENCE, wait_for_ready=True)
        try:
            yield from stream
        finally:
            stream.cancel()

    def events(self, body=None):
        """All that is stored so far."""
        stored = []
        for update in self.updates():
            if not update.HasField("event"):
                break
            stored.append(update.event)
        return [event for event in stored if not body or event.HasField(body)]

    def results(self):
        return [event.tool_finished.result for event in self.events("tool_finished")]

    def shown(self):
        return [event.display.markdown for event in self.events("display")]

    def status(self):
        return self.stub.GetStatus(GetStatusRequest(chat=self.name), timeout=PATIENCE, wait_for_ready=True)

    def upload(self, name, data, media_type=""):
        return self.stub.UploadFile(iter([UploadFileRequest(name=name, data=data, media_type=media_type)]))
