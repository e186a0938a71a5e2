"""Compiling, and what a kernel does besides running."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Literal, SupportsIndex, TypeAlias

from wavesmith import _native
from wavesmith._errors import ArgumentError
from wavesmith._interface import Interface
from wavesmith._reports import Findings, Report

Groups: TypeAlias = SupportsIndex | Sequence[SupportsIndex]


@dataclass(frozen=True)
class Settings:
    """The options of `compile` that apply once the source is loaded."""

    target: str
    subgroup_size: int | None
    entry: str | None
    constants: list[tuple[str | int, float]]
    float_mode: str
    bounds: str
    overlap: str
    sanitize: bool
    suppress: str | PathLike[str] | None
    threads: int | None
    timeout: float | None


@dataclass(frozen=True, eq=False)
class Image:
    """An array as an image, with what its type and shape can't say."""

    array: object
    #: Such as "rgba8unorm-srgb".
    format: str | None = None
    #: For a combined image and sampler, words such as "linear,clamp".
    sampler: str | None = None


class Kernel(_native.Kernel):
    """A compiled entry point, from `compile`. Any number of threads may run it at once."""

    def __init__(self, source: _native.Source, settings: Settings) -> None:
        self._source, self._settings = source, settings

    def __repr__(self) -> str:
        return f"<wavesmith.Kernel `{self.interface.entry}` of {self._source.name} for {self.target}>"

    @cached_property
    def interface(self) -> Interface:
        """What the kernel needs, after specialisation."""
        return Interface.from_json(self._interface_json())

    def sanitize(self, groups: Groups, /, **arguments: object) -> Findings:
        """Runs as `run` does, but in the sanitizer, and returns what that finds."""
        kernel = self if self._settings.sanitize else self._twin
        return Findings.from_json(kernel._findings_json(groups, arguments))

    def explain(self, groups: Groups | None = None, /, **arguments: object) -> Report:
        """Says what makes the kernel slow. Given the arguments of a run, it measures, and leaves them as they were."""
        if groups is None and arguments:
            raise ArgumentError("a measurement needs the number of workgroups first")
        kernel = self._twin if self._settings.sanitize else self
        return Report(*kernel._report(groups, arguments))

    @cached_property
    def _twin(self) -> Kernel:
        """The same kernel for the sanitizer, or if this is that one, the plain one."""
        return Kernel(self._source, replace(self._settings, sanitize=not self._settings.sanitize))

    def _check_records(self, name: str, index: int, array: object) -> None:
        """`run` calls this when a buffer gets records of a new type."""
        import numpy

        binding = self.interface.bindings[index]
        if why := binding._misfit(numpy.asarray(array).dtype):
            raise ArgumentError(f"`{name}` does not fit {binding.type}: {why}; the kernel declares {binding.dtype}")


def compile(
    source: str | bytes | PathLike[str],
    /,
    *,
    entry: str | None = None,
    constants: Mapping[str, float] | Mapping[int, float] | Mapping[str | int, float] | None = None,
    target: str = "native",
    subgroup_size: int | None = None,
    float_mode: Literal["strict", "default", "fast"] = "default",
    bounds: Literal["checked", "unchecked"] = "checked",
    overlap: Literal["possible", "never"] = "possible",
    sanitize: bool = False,
    suppress: str | PathLike[str] | None = None,
    language: Literal["spirv", "wgsl", "glsl", "hlsl", "ir"] | None = None,
    defines: Mapping[str, object] | None = None,
    include_dirs: Sequence[str | PathLike[str]] = (),
    threads: int | None = None,
    timeout: float | None = None,
) -> Kernel:
    """Compiles one entry point of a kernel.

    `source` is a path, source text, or the bytes of SPIR-V. A string is text if it has a line break or a brace.
    `constants` sets specialisation constants and WGSL overrides, by name or by id. `threads` and `timeout` are the
    defaults for each run.
    """
    path = None
    if isinstance(source, str) and ("\n" in source or "{" in source) and not os.path.isfile(source):
        contents = source.encode()
    elif isinstance(source, str | PathLike):
        path = Path(source)
        contents = path.read_bytes()
    else:
        contents = memoryview(source).tobytes()
    macros = [(name, str(int(value) if isinstance(value, bool) else value)) for name, value in (defines or {}).items()]
    settings = Settings(
        target=target,
        subgroup_size=subgroup_size,
        entry=entry,
        constants=list((constants or {}).items()),
        float_mode=float_mode,
        bounds=bounds,
        overlap=overlap,
        sanitize=sanitize,
        suppress=suppress or os.environ.get("WAVESMITH_SUPPRESS") or None,
        threads=threads,
        timeout=timeout,
    )
    return Kernel(_native.Source(contents, path, language, entry, macros, include_dirs), settings)
