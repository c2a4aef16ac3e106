"""The reference library's binary format: tags, 4-byte integers and column-major doubles, unpadded."""

import math

import numpy as np

from lwpr_c.layout import Array
from lwpr_c.reference.schema import FIELD, HEADER, INTEGER, ReferenceModel, Values, checked_size, shape_of

MAGIC = b"LWPR"
VERSION = -1


class _Reader:
    def __init__(self, data: bytes) -> None:
        self.data = memoryview(data)
        self.position = 0

    def take(self, n_bytes: int) -> memoryview:
        if not 0 <= n_bytes <= len(self.data) - self.position:
            raise ValueError(f"the file is cut short or damaged at byte {self.position}")
        self.position += n_bytes
        return self.data[self.position - n_bytes : self.position]

    def tag(self, wanted: bytes) -> None:
        if self.take(4) != wanted:
            raise ValueError(f"the file is damaged: no {wanted.decode()} tag at byte {self.position - 4}")

    def integer(self) -> int:
        return int.from_bytes(self.take(4), "little", signed=True)

    def array(self, word: str, sizes: dict[str, int]) -> Array:
        if word == INTEGER:
            return np.array(float(self.integer()))
        shape = shape_of(word, sizes)
        return np.frombuffer(self.take(8 * math.prod(shape)), "<f8").reshape(shape, order="F")

    def values(self, schema: dict[str, str], sizes: dict[str, int]) -> Values:
        return {name: self.array(word, sizes) for name, word in schema.items()}


def parse(data: bytes) -> ReferenceModel:
    reader = _Reader(data)
    reader.tag(MAGIC)
    if reader.integer() != VERSION:
        raise ValueError("the file is damaged, or older than version 1.1 of the reference library")
    sizes = {"N": checked_size("inputs", reader.integer()), "K": checked_size("outputs", reader.integer())}
    kernel = reader.integer()
    if kernel not in (0, 1):
        raise ValueError(f"the file names an unknown kernel, number {kernel}")
    reader.take(reader.integer())  # the model's name
    model = ReferenceModel(sizes["N"], sizes["K"], kernel == 1, reader.values(HEADER, sizes), [], [])
    for output in range(model.n_outputs):
        reader.tag(b"SUBM")
        index, n_fields, n_pruned = reader.integer(), reader.integer(), reader.integer()
        if index != output or n_fields < 0:
            raise ValueError(f"the file is damaged at the start of output {output}")
        model.n_pruned.append(n_pruned)
        model.fields.append([])
        for _ in range(n_fields):
            reader.tag(b"[RF]")
            sizes["R"] = checked_size("projections", reader.integer(), model.n_inputs)
            model.fields[-1].append(reader.values(FIELD, sizes))
    reader.tag(b"RPWL")
    return model
