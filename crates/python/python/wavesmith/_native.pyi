from collections.abc import Sequence
from os import PathLike
from typing import Self, SupportsIndex, final

from typing_extensions import disjoint_base

from wavesmith._kernel import Settings

__all__ = ["VERSION", "Kernel", "Source"]

VERSION: str

@final
class Source:
    def __new__(
        cls,
        contents: bytes,
        path: str | PathLike[str] | None,
        language: str | None,
        entry: str | None,
        defines: Sequence[tuple[str, str]],
        include_dirs: Sequence[str | PathLike[str]],
    ) -> Self: ...
    @property
    def name(self) -> str: ...

@disjoint_base
class Kernel:
    def __new__(cls, source: Source, settings: Settings) -> Self: ...
    def run(self, groups: SupportsIndex | Sequence[SupportsIndex], /, **arguments: object) -> None:
        """Runs `groups` workgroups, with buffers, images, push constants and uniform fields by name."""
    @property
    def target(self) -> str: ...
    @property
    def subgroup_size(self) -> int: ...
    def _interface_json(self) -> str: ...
    def _findings_json(self, groups: object, arguments: dict[str, object]) -> str: ...
    def _report(self, groups: object, arguments: dict[str, object]) -> tuple[str, str]: ...
