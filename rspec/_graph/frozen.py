"""Read-only dicts and lists. `networkx.freeze` guards a graph's shape, but not its attributes."""

from __future__ import annotations

from typing import Any, NoReturn


def _refuse(*_: object, **__: object) -> NoReturn:
    raise TypeError("a document's graph is read-only; edit R.graph.copy() and pass it to R.with_graph()")


class FrozenDict(dict[str, Any]):
    """Copies of it, such as `Graph.copy` makes, are plain and share nothing with it."""

    __slots__ = ()
    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def copy(self) -> dict[str, Any]:
        return {key: thaw(value) for key, value in self.items()}

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (self.copy(),)


class FrozenList(list[Any]):
    __slots__ = ()
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse
    append = clear = extend = insert = pop = remove = reverse = sort = _refuse

    def copy(self) -> list[Any]:
        return [thaw(item) for item in self]

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (self.copy(),)


def freeze(value: Any) -> Any:
    if type(value) is dict:
        return FrozenDict({key: freeze(item) for key, item in value.items()})
    return FrozenList(map(freeze, value)) if type(value) is list else value


def thaw(value: Any) -> Any:
    return value.copy() if isinstance(value, (FrozenDict, FrozenList)) else value
