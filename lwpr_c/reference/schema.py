"""What the reference library stores, in file order. Its binary and XML formats share these names."""

from dataclasses import dataclass

from lwpr_c.layout import Array
from lwpr_c.settings import MAX_SIZE

Values = dict[str, Array]
INTEGER = "integer"

# Each shape is a word of N (inputs), K (outputs) and R (the field's projections); "" is a single double.
HEADER = {
    **{"n_data": INTEGER, "mean_x": "N", "var_x": "N"},
    **{"diag_only": INTEGER, "update_D": INTEGER, "meta": INTEGER, "meta_rate": "", "penalty": ""},
    **{"init_alpha": "NN", "norm_in": "N", "norm_out": "K", "init_D": "NN", "init_M": "NN"},
    **dict.fromkeys(("w_gen", "w_prune", "init_lambda", "final_lambda", "tau_lambda"), ""),
    **{"init_S2": "", "add_threshold": ""},
}
FIELD = {
    **{"D": "NN", "M": "NN", "alpha": "NN", "beta0": "", "beta": "R", "c": "N"},
    **{"SXresYres": "NR", "SSs2": "R", "SSYres": "R", "SSXres": "NR", "U": "NR", "P": "NR"},
    **{"H": "R", "r": "R", "h": "NN", "b": "NN", "sum_w": "R", "sum_e_cv2": "R", "sum_e2": "", "SSp": ""},
    **{"n_data": "R", "trustworthy": INTEGER, "lambda": "R", "mean_x": "N", "var_x": "N", "w": "", "s": "R"},
}


@dataclass
class ReferenceModel:
    n_inputs: int
    n_outputs: int
    bisquare: bool
    header: Values
    fields: list[list[Values]]  # for each output
    n_pruned: list[int]


def shape_of(word: str, sizes: dict[str, int]) -> tuple[int, ...]:
    return () if word == INTEGER else tuple(sizes[letter] for letter in word)


def checked_size(what: str, size: int, most: int = MAX_SIZE) -> int:
    if not 1 <= size <= most:
        raise ValueError(f"the file gives {size} {what}, where 1 to {most} are possible")
    return size
