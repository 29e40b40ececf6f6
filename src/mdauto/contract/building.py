"""Conversion between checked, plain data and named tuples, guided by the types of their fields."""

from keyword import iskeyword
from types import UnionType
from typing import Any, TypeVar, get_args, get_origin

Built = TypeVar("Built")


def build(cls: type[Built], data: dict[str, Any]) -> Built:
    """Build a named tuple from plain data. A key that is absent leaves its field at the default."""
    types = cls.__annotations__
    named = {f"{name}_" if iskeyword(name) else name: value for name, value in data.items()}
    return cls(**{name: _convert(types[name], value) for name, value in named.items() if name in types})


def unbuild(value: Any) -> Any:
    """Return a named tuple as the plain data that `build` takes."""
    if hasattr(value, "_fields"):
        value = value._asdict()
    if isinstance(value, dict):
        return {key: unbuild(item) for key, item in value.items()}
    return [unbuild(item) for item in value] if isinstance(value, tuple) else value


def _convert(annotation: Any, value: Any) -> Any:
    if not isinstance(value, list | dict):
        return value
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is UnionType:
        return _convert(next(option for option in arguments if _holds(option, value)), value)
    if isinstance(value, list):
        return tuple(_convert(arguments[0], item) for item in value) if origin is tuple else value
    if origin is dict:
        return {key: _convert(arguments[1], item) for key, item in value.items()}
    return build(annotation, value) if _holds(annotation, value) else value


def _holds(annotation: Any, value: object) -> bool:
    if isinstance(value, list):
        return get_origin(annotation) is tuple
    return get_origin(annotation) is dict or hasattr(annotation, "_fields")
