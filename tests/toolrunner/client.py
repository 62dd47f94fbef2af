"""Calls a real toolrunner process as the orchestrator does."""

import json
import uuid

from gateway.common.rules import rule_set
from gateway.toolrunner.base.protected import protected_paths
from gateway.toolrunner.calls.decision import call_context
from gateway.toolrunner.calls.effects import recording_for
from gateway.toolrunner.journal import Journal
from gateway.toolrunner.undo.checkpoints import Checkpoints
from gateway.v1 import toolrunner_pb2 as pb
from gateway.v1.toolrunner_pb2_grpc import ToolrunnerStub
from tests.processes import PATIENCE

OK, ERROR = pb.ToolResult.OUTCOME_OK, pb.ToolResult.OUTCOME_ERROR
DENIED, STALE = pb.ToolResult.OUTCOME_DENIED, pb.ToolResult.OUTCOME_STALE


class Client:
    """One chat in one working folder. Change `policy` or call `permit` to set its permissions."""

    def __init__(self, installation, workdir=None):
        self.installation = installation
        self.workdir = workdir or installation.workdir
        self.workdir.mkdir(parents=True, exist_ok=True)
        self.channel = installation.channel("toolrunner")
        self.stub = ToolrunnerStub(self.channel)
        self.chat = f"cli:{uuid.uuid4().hex}"
        self.policy = pb.Policy()

    def permit(self, **block):
        self.policy.own.CopyFrom(rule_set(block))

    def request(self, tool, /, **arguments):
        return pb.RunToolRequest(
            call_id=uuid.uuid4().hex,
            chat=self.chat,
            turn_id="turn-1",
            tool=tool,
            arguments_json=json.dumps(arguments),
            workdir=str(self.workdir),
            answers_midway=True,
        )

    def send(self, request):
        request.policy.CopyFrom(self.policy)
        return self.stub.RunTool(request, timeout=PATIENCE, wait_for_ready=True)

    def run(self, tool, /, **arguments):
        """The result of a call that must not ask."""
        response = self.send(self.request(tool, **arguments))
        assert response.HasField("result"), response
        return response.result

    def ok(self, tool, /, **arguments):
        return self._content(OK, self.run(tool, **arguments))

    def error(self, tool, /, **arguments):
        return self._content(ERROR, self.run(tool, **arguments))

    def ask(self, tool, /, **arguments):
        """The question that a call must raise, and the request with the owner's approval on it."""
        request = self.request(tool, **arguments)
        response = self.send(request)
        assert response.HasField("ask"), response
        request.approved_fingerprint = response.ask.fingerprint
        return response.ask, request

    def refuse(self, request):
        """The result once the owner has refused the host that `ask` was about."""
        request.refused_fingerprint, request.approved_fingerprint = request.approved_fingerprint, ""
        return self.send(request).result

    def always(self, question):
        self.policy.always.extend(question.always_rules)
        self.policy.granted_dirs.extend(question.always_dirs)

    def write(self, name, content):
        path = self.workdir / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def script(self, text):
        """A command line that runs the text, and shows nothing of it."""
        return f"sh {self.write(f'{uuid.uuid4().hex[:8]}.sh', text).name}"

    def read(self, name):
        return (self.workdir / name).read_bytes().decode()

    @staticmethod
    def _content(outcome, result):
        assert result.outcome == outcome, result
        return result.content


def context_for(installation, **policy):
    """For calling a tool in the test's own process."""
    config = installation.config
    request = pb.RunToolRequest(
        call_id="call", chat="cli:test", workdir=str(installation.workdir), policy=pb.Policy(**policy)
    )
    return context_of(request, config, protected_paths(config))


def context_of(request, config, protected):
    checkpoints = Checkpoints(Journal(config.state_dir / "journal"), protected, config.language)
    return call_context(request, config, protected, recording_for(request, config, checkpoints))
