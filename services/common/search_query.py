"""The arguments of `search_notes`. The toolrunner searches files by them, and the orchestrator conversations."""

from datetime import date, datetime, time, tzinfo
from typing import Annotated

from pydantic import AliasChoices, BeforeValidator, Field, WithJsonSchema
from pydantic.json_schema import SkipJsonSchema

from gateway.common.tool_names import PATH_ARGUMENTS
from gateway.common.tool_schema import ToolParams
from gateway.common.words import stems

NOTHING = "Nothing found. Try other words, or the other language."
_MAX_TERMS = 32

# A time of day after the date is dropped.
_Day = Annotated[
    date | None, BeforeValidator(lambda given: str(given)[:10] or None), WithJsonSchema({"type": "string"})
]


class SearchQuery(ToolParams):
    query: Annotated[str, Field(validation_alias=AliasChoices("query", "pattern", "text"))]
    since: Annotated[_Day, Field(description="YYYY-MM-DD")] = None
    until: _Day = None
    path: SkipJsonSchema[str] = Field("", validation_alias=AliasChoices(*PATH_ARGUMENTS))

    def terms(self) -> list[str]:
        return list(dict.fromkeys(stems(self.query[:2000])))[:_MAX_TERMS]

    def period(self, zone: tzinfo) -> tuple[float, float]:
        """In seconds since the epoch. Both days count whole."""
        start = datetime.combine(self.since or date.min, time.min, zone)
        return start.timestamp(), datetime.combine(self.until or date.max, time.max, zone).timestamp()

    @property
    def has_dates(self) -> bool:
        """Then, if no word matches, the latest of those days is the answer: "what did I write last week?" """
        return bool(self.since or self.until)
