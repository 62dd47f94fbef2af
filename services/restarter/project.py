"""A release's version and dependencies, read from its source or from the running installation."""

import sys
import tomllib
from dataclasses import dataclass
from importlib.metadata import distribution
from pathlib import Path

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from gateway.common.errors import GatewayError
from gateway.restarter import libraries
from gateway.restarter.origin import DISTRIBUTION


@dataclass(frozen=True)
class Project:
    version: str
    dependencies: list[Requirement]
    extras: dict[str, list[Requirement]]

    @classmethod
    def from_source(cls, source: Path) -> "Project":
        try:
            table = tomllib.loads((source / "pyproject.toml").read_text("utf-8-sig"))["project"]
            version = table["version"]
        except (FileNotFoundError, ValueError, KeyError) as error:
            raise GatewayError(f"pyproject.toml does not describe a project: {error!r}") from None
        python = ".".join(map(str, sys.version_info[:3]))
        if python not in SpecifierSet(needed := table.get("requires-python", "")):
            raise GatewayError(
                f"This release needs Python {needed}, not {python}. Install it afresh with that."
            )
        extras = table.get("optional-dependencies", {})
        return cls(
            version,
            libraries.parse_requirements(table.get("dependencies", ())),
            {name: libraries.parse_requirements(lines) for name, lines in extras.items()},
        )

    @classmethod
    def running(cls) -> "Project":
        installed = distribution(DISTRIBUTION)
        listed = libraries.parse_requirements(installed.requires or ())
        optional = [each for each in listed if not libraries.applies(each)]
        extras = {
            name: [_without_marker(each) for each in optional if libraries.applies(each, name)]
            for name in installed.metadata.get_all("Provides-Extra", ())
        }
        return cls(installed.version, list(filter(libraries.applies, listed)), extras)

    def needs(self) -> list[Requirement]:
        """The dependencies, and those of each extra that the owner has installed."""
        extras = (list(filter(libraries.applies, extra)) for extra in self.extras.values())
        return self.dependencies + [
            each for extra in extras if all(map(libraries.is_installed, extra)) for each in extra
        ]

    def metadata(self) -> str:
        lines = ["Metadata-Version: 2.1", f"Name: {DISTRIBUTION}", f"Version: {self.version}"]
        lines += (f"Requires-Dist: {each}" for each in self.dependencies)
        for name, extra in self.extras.items():
            lines.append(f"Provides-Extra: {name}")
            for each in filter(libraries.applies, extra):
                lines.append(f'Requires-Dist: {_without_marker(each)}; extra == "{name}"')
        return "\n".join(lines) + "\n"


def _without_marker(requirement: Requirement) -> Requirement:
    return Requirement(str(requirement).partition(";")[0])
