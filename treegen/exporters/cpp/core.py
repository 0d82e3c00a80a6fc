"""What a style gives to the header that all styles share."""

from typing import NamedTuple


class Core(NamedTuple):
    """The parts of a header that hold the trees and walk them.

    `model` opens `namespace NAME`, after `Label`, `n_features` and the other counts. `machinery`
    stands in `NAME::detail`, after the reader of samples. For `T` float and double it defines

        template <class T> void leaves_of(const T* rows, std::size_t n, std::int32_t* leaves);
        template <class T> void scores_of(const T* rows, std::size_t n, double* raw);

    which fill `n x n_trees` leaf numbers and `n x n_scores` sums, base included but not yet
    averaged. A row has `n_features` values, or `row_width` in a model that has lets.
    """

    model: str
    machinery: str
    includes: tuple[str, ...] = ()  # standard headers beyond the interface's
    preamble: str = ""  # before the namespace
    epilogue: str = ""  # `#undef`s, after the namespace
    comments: tuple[str, ...] = ()  # lines for the opening comment
    has_declarations: bool = False  # `model` declares `Cells`, `Row` and `numeric_row`
    has_predict: bool = False  # `model` defines `predict(sample)`
    computes: bool = True  # false if no arithmetic is left for a compiler's flags to change
