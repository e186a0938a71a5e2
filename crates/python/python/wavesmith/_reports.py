"""The sanitizer's findings, and `explain`'s report. Each shows itself in a notebook."""

import html
import json
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Literal, Self


@dataclass(frozen=True)
class Event:
    """One invocation's part in a finding. The file, line, column and text are None if the module lacks them."""

    action: str
    place: str
    file: str | None
    line: int | None
    column: int | None
    text: str | None
    workgroup: tuple[int, int, int]
    invocation: tuple[int, int, int]

    def __str__(self) -> str:
        told = f"{self.place}: invocation {self.invocation} of workgroup {self.workgroup} {self.action}"
        return f"{told}\n  {self.line:>5} | {self.text.strip()}" if self.text else told


@dataclass(frozen=True)
class Finding:
    """A fault that the sanitizer found, with one or two events, the earlier first."""

    kind: Literal["out-of-bounds", "race", "uninitialised", "divergent-barrier"]
    message: str
    variable: str | None
    events: tuple[Event, ...]

    def __str__(self) -> str:
        return "\n  ".join([f"{self.kind}: {self.message}", *map(str, self.events)])

    def _repr_html_(self) -> str:
        events = html.escape("\n".join(map(str, self.events)))
        return f"<p><b>{self.kind}</b>: {html.escape(self.message)}</p><pre>{events}</pre>"


class Findings(list[Finding]):
    """A list of findings, each site once."""

    @classmethod
    def from_json(cls, text: str) -> Self:
        findings = cls()
        for finding in json.loads(text):
            ids = ("workgroup", "invocation")
            events = tuple(Event(**event | {key: tuple(event[key]) for key in ids}) for event in finding["events"])
            findings.append(Finding(**finding | {"events": events}))
        return findings

    def __str__(self) -> str:
        return "\n\n".join(map(str, self)) or "No findings."

    def _repr_html_(self) -> str:
        return "".join(finding._repr_html_() for finding in self) or "<p>No findings.</p>"


@dataclass(frozen=True, repr=False)
class Report:
    """What the compiler made of a kernel."""

    #: The costliest lines and findings, as the command prints them.
    text: str
    #: The whole report, as one page.
    html: str

    def save(self, path: str | PathLike[str]) -> None:
        """Writes the page."""
        Path(path).write_text(self.html, encoding="utf-8")

    def __repr__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        # A frame keeps the page's style, keys and scripts apart from the notebook's.
        style = "width: 100%; height: 860px; border: 0"
        return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{html.escape(self.html)}"></iframe>'
