"""C++ enums as `enum.IntEnum` types."""

from __future__ import annotations

import copyreg
import enum

from . import _native
from ._pickling import reduce_class, reduce_named

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class _EnumType(enum.EnumMeta):
    """Lets pickle find an enum by its C++ name."""


copyreg.pickle(_EnumType, reduce_class)


class Enum(enum.IntEnum, metaclass=_EnumType):
    """As in C++, a value need not have a name: flags combine."""

    @classmethod
    def _missing_(cls, value: object) -> Enum | None:
        if not isinstance(value, int) or not _native.enum_holds(cls, value):
            return None
        return unnamed(cls, value)

    def __repr__(self) -> str:
        unnamed = f"{type(self).__name__}({self.value})"
        return enum.IntEnum.__repr__(self) if self.name else unnamed

    def __reduce_ex__(self, protocol: object) -> Any:
        return reduce_named(_native.cpp_name(type(self)) or "", self.value)


def unnamed(cls: type[Enum], value: int) -> Enum:
    member = int.__new__(cls, value)
    member._name_, member._value_ = "", value
    return member


def is_reserved(name: str) -> bool:
    return name == "mro" or name.startswith("__") or (name[0] == name[-1] == "_" and len(name) > 2)


def or_built_in(special: str, operator: Any) -> Any:
    """The library's operator, and that of `int` for the operands that it does not take."""
    built_in = getattr(int, special, lambda *operands: NotImplemented)

    def apply(*operands: object) -> object:
        result = operator(*operands)
        return built_in(*operands) if result is NotImplemented else result

    return apply


def make(
    name: str,
    qualname: str,
    module: str,
    doc: str,
    members: list[tuple[str, int]],
    operators: dict[str, Any],
) -> Any:
    allowed = [member for member in members if not is_reserved(member[0])]
    functional_form: Any = Enum
    made = functional_form(name, names=allowed, module=module, qualname=qualname)
    made.__doc__ = doc
    for special, operator in operators.items():
        setattr(made, special, or_built_in(special, operator))
    return made
