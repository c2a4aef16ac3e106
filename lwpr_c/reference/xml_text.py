"""The reference library's XML format: named elements of numbers, with matrices row by row."""

import math
import re
from xml.etree import ElementTree

import numpy as np

from lwpr_c.reference.schema import FIELD, HEADER, ReferenceModel, Values, checked_size, shape_of

# The library does not escape a model's name, so its own files can be ill-formed there.
UNESCAPED_NAME = re.compile(rb"<LWPR name='.{0,4096}?' nIn=", re.DOTALL)


def is_xml(data: bytes) -> bool:
    return data[:1024].removeprefix(b"\xef\xbb\xbf").lstrip().startswith(b"<")


def _size(element: ElementTree.Element, attribute: str) -> int:
    try:
        return int(element.attrib[attribute])
    except (KeyError, ValueError):
        raise ValueError(f"the XML element {element.tag} has no whole number {attribute}") from None


def _values(parent: ElementTree.Element, schema: dict[str, str], sizes: dict[str, int]) -> Values:
    texts = {child.get("name"): child.text or "" for child in parent}
    values = {}
    for name, word in schema.items():
        shape = shape_of(word, sizes)
        try:
            values[name] = np.array(texts[name].split(), dtype=np.float64).reshape(shape)
        except (KeyError, ValueError):
            raise ValueError(f"{parent.tag} needs {name} with {math.prod(shape)} number(s)") from None
    return values


def parse(data: bytes) -> ReferenceModel:
    try:
        root = ElementTree.fromstring(UNESCAPED_NAME.sub(b"<LWPR nIn=", data.lstrip(), count=1))
    except (ElementTree.ParseError, LookupError) as error:
        raise ValueError(f"the XML is cut short or damaged: {error}") from None
    if root.tag != "LWPR":
        raise ValueError(f"the XML holds {root.tag}, not an LWPR model")
    sizes = {
        "N": checked_size("inputs", _size(root, "nIn")),
        "K": checked_size("outputs", _size(root, "nOut")),
    }
    kernel = root.get("kernel", "Gaussian").lower()
    if kernel not in ("gaussian", "bisquare"):
        raise ValueError(f"the file names an unknown kernel, {kernel!r}")
    model = ReferenceModel(sizes["N"], sizes["K"], kernel == "bisquare", _values(root, HEADER, sizes), [], [])
    outputs = root.findall("SubModel")
    if [_size(output, "out_dim") for output in outputs] != list(range(model.n_outputs)):
        raise ValueError(f"the XML needs {model.n_outputs} SubModel element(s), in order")
    for output in outputs:
        model.n_pruned.append(int(np.nan_to_num(_values(output, {"n_pruned": ""}, sizes)["n_pruned"])))
        model.fields.append([])
        for field in output.findall("ReceptiveField"):
            sizes["R"] = checked_size("projections", _size(field, "nReg"), model.n_inputs)
            model.fields[-1].append(_values(field, FIELD, sizes))
    return model
