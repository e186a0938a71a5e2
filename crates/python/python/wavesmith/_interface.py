"""What a kernel needs from whoever runs it. Only a `dtype` needs NumPy."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

if TYPE_CHECKING:
    import numpy
    from numpy.typing import NDArray

Dtype: TypeAlias = "numpy.dtype[Any]"
#: A count and a stride for each axis, the outermost first.
_Axes: TypeAlias = tuple[tuple[int, int], ...]


@dataclass(frozen=True)
class Field:
    """A member of a struct."""

    name: str
    offset: int
    type: DataType


@dataclass(frozen=True, repr=False)
class DataType:
    """The type of a buffer's contents, or of a part of them. Sizes, offsets and strides are in bytes."""

    kind: Literal["scalar", "vector", "matrix", "array", "struct"]
    #: Much as WGSL spells it.
    name: str
    #: Up to the end of its last scalar.
    size: int
    #: Of a scalar, a vector or a matrix, such as "f32".
    scalar: str = ""
    #: Of a vector or an array. None if the buffer's size decides it.
    length: int | None = None
    element: DataType | None = None
    stride: int = 0
    columns: int = 0
    rows: int = 0
    column_stride: int = 0
    row_stride: int = 0
    fields: tuple[Field, ...] = ()

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> DataType:
        fields = tuple(Field(**field | {"type": cls.from_json(field["type"])}) for field in data.get("fields", ()))
        element = cls.from_json(data["element"]) if "element" in data else None
        parts: dict[str, Any] = {"fields": fields, "element": element}
        return cls(**data | parts)

    def __repr__(self) -> str:
        return self.name

    def to_dtype(self, length: int = 0, stride: int = 0) -> Dtype:
        """NumPy's type, with `length` elements in an array of no fixed length, and padded to `stride`.

        A padded vector gets more components, and a matrix is indexed by column unless it is row-major.
        """
        import numpy

        if self.element:
            count = length if self.length is None else self.length
            element = self.element.to_dtype(stride=self.stride)
            return numpy.dtype((element.base, (count, *element.shape)))
        if self.kind == "struct":
            formats = [field.type.to_dtype(length) for field in self.fields]
            ends = [field.offset + part.itemsize for field, part in zip(self.fields, formats, strict=True)]
            names, offsets = [field.name for field in self.fields], [field.offset for field in self.fields]
            size = max([stride, *ends])
            return numpy.dtype({"names": names, "formats": formats, "offsets": offsets, "itemsize": size})
        scalar = _scalar_dtype(self.scalar)
        if self.kind == "matrix":
            lines = self.columns if self.column_stride > self.row_stride else self.rows
            return numpy.dtype((scalar, (lines, max(self.column_stride, self.row_stride) // scalar.itemsize)))
        count = max(self.size, stride) // scalar.itemsize
        return numpy.dtype((scalar, (count,))) if count > 1 else scalar

    def _runs(self, end: int, base: int = 0, axes: _Axes = ()) -> Iterator[_Run]:
        """All of its scalars. An array of no fixed length has the elements that fit before `end`."""
        for field in self.fields:
            yield from field.type._runs(end, base + field.offset, axes)
        if self.element:
            fitting = max(0, (end - base - self.element.size) // max(self.stride, 1) + 1)
            count = fitting if self.length is None else self.length
            yield from self.element._runs(end, base, (*axes, (count, self.stride)))
        elif self.kind == "matrix":
            yield _Run(self.scalar, base, (*axes, (self.columns, self.column_stride), (self.rows, self.row_stride)))
        elif self.scalar:
            yield _Run(self.scalar, base, (*axes, (self.length or 1, _scalar_dtype(self.scalar).itemsize)))

    def _structs(self, stride: int = 0) -> Iterator[tuple[DataType, int]]:
        """Each struct in it, with its stride if it is an array's element."""
        if self.kind == "struct":
            yield self, stride
        if self.element:
            yield from self.element._structs(self.stride)
        for field in self.fields:
            yield from field.type._structs()


def _scalar_dtype(name: str) -> Dtype:
    import numpy

    return numpy.dtype(f"<{name[0]}{int(name[1:]) // 8}")


@dataclass(frozen=True)
class _Run:
    """Scalars of one type at regular offsets in a record."""

    scalar: str
    offset: int
    axes: _Axes

    @property
    def end(self) -> int:
        return self.offset + sum((count - 1) * stride for count, stride in self.axes) + int(self.scalar[1:]) // 8

    def within(self, marks: NDArray[Any]) -> NDArray[Any]:
        """The marks at its scalars' offsets, of one for each byte of the record."""
        from numpy.lib.stride_tricks import as_strided

        shape, strides = [count for count, _ in self.axes], [stride for _, stride in self.axes]
        assert 0 in shape or self.end <= len(marks)
        return as_strided(marks[self.offset :], shape, strides)


def _runs_of(dtype: Dtype, base: int = 0, axes: _Axes = ()) -> Iterator[_Run]:
    if dtype.fields:
        for field, offset, *_ in dtype.fields.values():
            yield from _runs_of(field, base + offset, axes)
    elif dtype.shape:
        if dtype.itemsize:
            yield from _runs_of(dtype.base, base, (*axes, (dtype.itemsize // dtype.base.itemsize, dtype.base.itemsize)))
    elif dtype.itemsize:
        yield _Run(f"{dtype.kind if dtype.isnative else '?'}{8 * dtype.itemsize}", base, axes)


def _first_lacking(records: Dtype, item: DataType) -> str | None:
    """A scalar of `item` that the records don't have. A record may hold millions, so NumPy compares them."""
    import numpy

    given = list(_runs_of(records))
    wanted = list(item._runs(max((run.end for run in given), default=0)))
    codes = {scalar: code for code, scalar in enumerate({run.scalar for run in wanted}, 1)}
    marks = numpy.zeros(max(records.itemsize, item.size), numpy.uint8)
    for run in given:
        run.within(marks)[...] = codes.get(run.scalar, 0)
    for run in wanted:
        lacks = run.within(marks) != codes[run.scalar]
        if lacks.any():
            place = zip(numpy.unravel_index(lacks.argmax(), lacks.shape), run.axes, strict=True)
            return f"{run.scalar} at offset {run.offset + sum(int(index) * stride for index, (_, stride) in place)}"
    return None


@dataclass(frozen=True)
class ImageType:
    """How a kernel declares an image or a texel buffer."""

    #: All of it in words.
    name: str
    dimension: str
    arrayed: bool
    multisampled: bool
    depth: bool
    sample_type: str
    format: str | None


@dataclass(frozen=True)
class Binding:
    """One buffer, image or sampler of a kernel."""

    set: int
    binding: int
    #: The position in an array of them.
    element: int
    #: What the source calls it, best first.
    names: tuple[str, ...]
    kind: str
    #: Whether a run must supply it, and whether it must then be writable.
    used: bool
    written: bool
    #: What a buffer holds. None if the kernel does not say.
    type: DataType | None
    image: ImageType | None
    #: Whether it stands for a whole array of descriptors, and that one's length if it has one.
    is_table: bool
    length: int | None

    @property
    def name(self) -> str:
        """A keyword that names it."""
        base = self.names[0] if self.names else f"{self.set}:{self.binding}"
        return f"{base}[{self.element}]" if self.element else base

    @property
    def dtype(self) -> Dtype:
        """NumPy's type for each element if the buffer is one array, and otherwise for all of it."""
        item, stride = self._item()
        return item.to_dtype(stride=stride)

    def _item(self) -> tuple[DataType, int]:
        if self.type is None:
            raise AttributeError(f"the kernel declares no type for `{self.name}`")
        inner = self.type
        while len(inner.fields) == 1 and inner.fields[0].offset == 0:
            inner = inner.fields[0].type
        return (inner.element, inner.stride) if inner.element else (self.type, 0)

    def _misfit(self, records: Dtype) -> str | None:
        """Why records of this type don't fit, if they don't. Their fields may have other names."""
        if self.type is None:
            return None
        item, stride = self._item()
        if stride and records.itemsize != stride:
            return f"a record has {records.itemsize} bytes, and an element takes {stride}"
        offsets = {name: field[1] for name, field in (records.fields or {}).items()}
        for field in item.fields:
            if offsets.get(field.name, field.offset) != field.offset:
                return f"`{field.name}` is at offset {offsets[field.name]}, and belongs at {field.offset}"
        lacking = _first_lacking(records, item)
        return lacking and f"a record has no {lacking}"


@dataclass(frozen=True)
class PushConstant:
    """A scalar, a vector, a matrix or an array among the push constants."""

    name: str
    scalar: str
    #: Of each of its scalars.
    offsets: tuple[int, ...]


@dataclass(frozen=True)
class SpecConstant:
    """A specialisation constant, or a WGSL override."""

    id: int | None
    name: str | None
    scalar: str
    default: float | None


@dataclass(frozen=True)
class Interface:
    """The inputs and outputs of one entry point. Indexing it with a name gives that binding."""

    entry: str
    workgroup_size: tuple[int, int, int]
    bindings: tuple[Binding, ...]
    push_constants: tuple[PushConstant, ...]
    push_size: int
    spec_constants: tuple[SpecConstant, ...]
    uses_device_addresses: bool

    @classmethod
    def from_json(cls, text: str) -> Interface:
        data = json.loads(text)
        for binding in data["bindings"]:
            binding.update(names=tuple(binding["names"]), type=binding["type"] and DataType.from_json(binding["type"]))
            binding["image"] = binding["image"] and ImageType(**binding["image"])
        for constant in data["push_constants"]:
            constant["offsets"] = tuple(constant["offsets"])
        for constant in data["spec_constants"]:
            if isinstance(constant["default"], str):
                constant["default"] = float(constant["default"])
        for key, part in (("bindings", Binding), ("push_constants", PushConstant), ("spec_constants", SpecConstant)):
            data[key] = tuple(part(**item) for item in data[key])
        return cls(**data | {"workgroup_size": tuple(data["workgroup_size"])})

    def __getitem__(self, name: str) -> Binding:
        best = (binding for binding in self.bindings if binding.name == name)
        others = (binding for binding in self.bindings if name in (*binding.names, f"{binding.set}:{binding.binding}"))
        found = next(best, None) or next(others, None)
        if found is None:
            raise KeyError(name)
        return found

    @cached_property
    def dtypes(self) -> dict[str, Dtype]:
        """NumPy's type for each named struct in the buffers, padded as it is in an array if it is in one."""
        structs = [struct for binding in self.bindings if binding.type for struct in binding.type._structs()]
        structs.sort(key=lambda struct: struct[1])
        return {struct.name: struct.to_dtype(stride=stride) for struct, stride in structs if struct.name != "struct"}
