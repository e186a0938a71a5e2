"""Compiles GPU compute kernels to SIMD machine code, and runs them on arrays in place.

>>> kernel = wavesmith.compile("saxpy.wgsl")
>>> kernel.run(64, x=x, y=y, a=2.0)
"""

from wavesmith._errors import ArgumentError, CompileError, Error, Location, SanitizerError, TimedOut
from wavesmith._interface import Binding, DataType, Field, ImageType, Interface, PushConstant, SpecConstant
from wavesmith._kernel import Image, Kernel, compile
from wavesmith._native import VERSION
from wavesmith._reports import Event, Finding, Findings, Report

__version__ = VERSION
__all__ = [
    "ArgumentError",
    "Binding",
    "CompileError",
    "DataType",
    "Error",
    "Event",
    "Field",
    "Finding",
    "Findings",
    "Image",
    "ImageType",
    "Interface",
    "Kernel",
    "Location",
    "PushConstant",
    "Report",
    "SanitizerError",
    "SpecConstant",
    "TimedOut",
    "compile",
]
