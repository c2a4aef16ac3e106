"""What a name in the signal table stands for."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Signal:
    name: str
    start: int
    units: tuple[str, ...]  # One for each element: a rig may mix hinges and slides.
    labels: tuple[str, ...]  # One for each element, or none for a scalar.

    @property
    def element_names(self) -> list[str]:
        return [f"{self.name}.{label}" for label in self.labels] or [self.name]

    @property
    def columns(self) -> int | slice:
        """The index that picks this signal from a row of the table."""
        return slice(self.start, self.start + len(self.labels)) if self.labels else self.start
