"""Shows events in a terminal, and knows which prompts still wait."""

import re

from rich.console import Console, ConsoleOptions, RenderResult
from rich.markdown import Markdown, TableElement
from rich.table import Table
from rich.text import Text

from gateway.cli.output import printable
from gateway.cli.terminal import texts
from gateway.cli.terminal.connection import Connection
from gateway.common.errors import GatewayError
from gateway.common.language import Language
from gateway.common.markdown import parse
from gateway.v1.events_pb2 import Display, Event

_ACTIVITY = re.compile(r"\[(?!TOKENS\])")  # Reasoning has no tag, and /status has the token counts.
_STYLES = {Display.KIND_ERROR: "red", Display.KIND_PROMPT: "yellow"}


class Screen:
    def __init__(self, console: Console, connection: Connection, language: Language) -> None:
        self._console = console
        self._connection = connection
        self._language = language
        self.waiting: dict[int, Display] = {}
        """Prompts with no answer yet, by seq, oldest first."""

    def note(self, text: str, style: str = "dim") -> None:
        self._console.print(Text(printable(text), style), soft_wrap=True)

    async def show(self, event: Event, with_text: bool = True) -> None:
        for closed in event.closes:
            self.waiting.pop(closed.seq, None)
        if not event.HasField("display"):
            for line in filter(_ACTIVITY.match, event.trace.splitlines()):
                self._console.print(Text(printable(line), "dim"), no_wrap=True, overflow="ellipsis")
            return
        if with_text:
            self.show_receipt(event.display)
            write_display(self._console, event.display)
        if event.display.kind == Display.KIND_PROMPT:
            self.waiting[event.seq] = event.display
        self._show_buttons(event.display)
        for file in event.display.files:
            try:
                self.note(texts.SAVED(self._language, path=await self._connection.download(file)), "")
            except GatewayError as error:
                self.note(str(error), "red")
        self._console.print()

    def show_receipt(self, display: Display) -> None:
        if display.receipt:
            write_display(self._console, Display(markdown=f"🧾 {display.receipt}"))

    def resolve(self, typed: str) -> str:
        """The command of the newest prompt's button with that label or number; other text as it is."""
        buttons = next(reversed(self.waiting.values())).buttons if self.waiting else []
        commands = {str(number): button.command for number, button in enumerate(buttons, 1)}
        commands |= {button.label: button.command for button in buttons}
        return commands.get(typed.strip(), typed)

    def _show_buttons(self, display: Display) -> None:
        # Numbers would be ambiguous beside numeric labels, and too easy to hit by chance on a report.
        if display.kind == Display.KIND_PROMPT and not any(b.label.isdigit() for b in display.buttons):
            choices = [f"[{number}] {button.label}" for number, button in enumerate(display.buttons, 1)]
            if choices:
                self.note("   ".join([*choices, texts.TYPE_A_NUMBER(self._language)]), "bold")
        else:
            for button in display.buttons:
                self.note(f"{button.label}: {button.command}", "bold")


class _WholeTable(TableElement):
    """Rich would cut off a word that is wider than its column."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for table in super().__rich_console__(console, options):
            for column in table.columns if isinstance(table, Table) else ():
                column.overflow = "fold"
            yield table


class _Markdown(Markdown):
    elements = Markdown.elements | {"table_open": _WholeTable}


def write_display(console: Console, display: Display) -> None:
    markdown = _Markdown("", hyperlinks=False, style=_STYLES.get(display.kind, "none"))
    markdown.parsed = parse(printable(display.markdown.replace("\r\n", "\n")))
    for token in (child for block in markdown.parsed for child in block.children or []):
        token.content = printable(token.content)  # An entity may have stood for a control character.
        if token.type == "softbreak":
            token.type = "hardbreak"
    console.print(markdown)
    # What awaits approval is shown to the byte.
    verbatim = (
        display.verbatim if display.kind == Display.KIND_PROMPT else display.verbatim.replace("\r\n", "\n")
    )
    if verbatim:
        console.print(Text(printable(verbatim.removesuffix("\n")), "cyan"), soft_wrap=True)
