"""The exceptions."""

from dataclasses import dataclass

from wavesmith._reports import Findings


@dataclass(frozen=True)
class Location:
    """A place in a kernel's source. The line and the column count from 1."""

    file: str
    line: int
    column: int | None
    text: str | None

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" + (f":{self.column}" if self.column else "")


class Error(Exception):
    """Why a kernel can't be compiled or run."""

    location: Location | None = None
    #: What the sanitizer had found by then.
    findings: Findings = Findings()


class CompileError(Error):
    """The kernel is invalid, unsupported or too large."""


class ArgumentError(Error, TypeError, ValueError):
    """An option or an argument is missing, or does not fit the kernel."""


class SanitizerError(Error):
    """A kernel that was compiled with `sanitize=True` has findings."""


class TimedOut(Error, TimeoutError):
    """A run was stopped at its timeout."""


_CLASSES: dict[str, type[Error]] = {
    "InvalidKernel": CompileError,
    "Unsupported": CompileError,
    "TooLarge": CompileError,
    "InvalidArgument": ArgumentError,
    "Findings": SanitizerError,
    "TimedOut": TimedOut,
}


def from_native(
    kind: str, message: str, place: tuple[str, int, int | None, str | None] | None, findings_json: str
) -> Error:
    location, findings = Location(*place) if place else None, Findings.from_json(findings_json)
    lines = [f"{location}: {message}" if location else message]
    if location and location.text:
        lines.append(f"{location.line:>5} | {location.text.strip()}")
    error = _CLASSES.get(kind, Error)("\n".join(filter(None, [*lines, *map(str, findings)])))
    error.location, error.findings = location, findings
    return error
