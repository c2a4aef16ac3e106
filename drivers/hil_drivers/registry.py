"""Finds what a name in a rig file stands for. Our own kinds and those of plug-ins are entry points alike."""

from collections.abc import Mapping
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Generic, TypeVar

from pydantic import ValidationInfo

from hil_drivers.settings import Settings

Kind = TypeVar("Kind")
Table = TypeVar("Table", bound=Settings)


@cache  # It reads the metadata of every package, and opening a robot looks up dozens of names.
def _installed() -> dict[str, dict[str, list[EntryPoint]]]:
    """By group and name."""
    found = entry_points()
    groups: dict[str, dict[str, list[EntryPoint]]] = {}
    for group in found.groups:
        for offer in found.select(group=group):
            groups.setdefault(group, {}).setdefault(offer.name, []).append(offer)
    return groups


def _packages(offers: list[EntryPoint]) -> str:
    """Only for errors, since a package's name is parsed from its metadata each time."""
    return " and ".join(sorted(offer.dist.name for offer in offers if offer.dist))


class Registry(Generic[Kind]):
    """The subclasses of `base` that installed packages list in an entry point group. Each is imported when named."""

    def __init__(self, group: str, base: type[Kind], key: str) -> None:
        """`key` is what messages call the name."""
        self.group, self.base, self.key = group, base, key

    @property
    def names(self) -> list[str]:
        return sorted(_installed().get(self.group, ()))

    def __contains__(self, name: object) -> bool:
        return name in self.names

    def __getitem__(self, name: str) -> type[Kind]:
        if name not in self:
            raise ValueError(
                f"{self.key} must be one of {', '.join(map(repr, self.names))}, not {name!r:.60}; "
                "if a plug-in provides it, install that package"
            )
        offers = _installed()[self.group][name]
        if len(offers) > 1:  # Picking one could send a drive another protocol's bytes.
            raise ValueError(f"the packages {_packages(offers)} each provide {name!r}; uninstall all but one")
        try:
            kind: type[Kind] = offers[0].load()
        except Exception as error:  # Importing someone else's module can raise anything.
            raise ValueError(
                f"the package {_packages(offers)} provides {name!r}, but it cannot be loaded: {error}. "
                "Install it again, built against this release"
            ) from error
        if not (isinstance(kind, type) and issubclass(kind, self.base)):
            raise ValueError(
                f"the package {_packages(offers)} provides {name!r}, but not as a {self.base.__name__}"
            )
        return kind


class TableRegistry(Registry[Table]):
    """For a table of the rig file in which one key decides what the others are."""

    def __init__(self, group: str, base: type[Table], key: str, default: str | None = None) -> None:
        super().__init__(group, base, repr(key))
        self._key, self._default = key, default

    def parse(self, table: object, info: ValidationInfo) -> Table:
        if isinstance(table, self.base):
            return table
        if not isinstance(table, Mapping):
            raise ValueError(f"must be a table, not {table!r:.60}")
        if (name := table.get(self._key, self._default)) is None:
            raise ValueError(f"add the key {self.key}, as one of {', '.join(map(repr, self.names))}")
        return self[name].model_validate({**table, self._key: name}, context=info.context)
