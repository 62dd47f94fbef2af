"""A whole gateway of real processes, between the stand-in VK and the stand-in model."""

from contextlib import contextmanager

from tests.fakes.llama import FakeLlama
from tests.fakes.vk import OWNER, FakeVk
from tests.processes import Installation

SERVICES = ("toolrunner", "orchestrator", "vk_bridge")


class Home(Installation):
    def __init__(self, root, vk, llama, **settings):
        self.vk, self.llama = vk, llama
        super().__init__(root, **vk.settings | {"llama_server_url": llama.url} | settings)

    def prompt(self):
        """The newest message of the model's latest request."""
        return self.llama.requests[-1]["messages"][-1]["content"]

    def question(self, text, **options):
        return self.vk.ask(text, lambda message: message.buttons, **options)

    def settle(self, **options):
        """Returns once all that was said before has been handled and its replies are out."""
        self.vk.ask("/agents", "reviewer", **options)

    def count(self, text):
        return sum(text in message.text for message in self.vk.sent())

    def revive(self):
        self.start(*(name for name in SERVICES if name not in self.processes))


@contextmanager
def running_home(root, peer=OWNER, vision=False, **settings):
    with (
        FakeVk(peer) as vk,
        FakeLlama(vision=vision) as llama,
        Home(root, vk, llama, **settings) as home,
    ):
        home.start(*SERVICES)
        yield home
