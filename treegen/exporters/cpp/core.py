"""What a style gives to the header that all styles share."""

from typing import NamedTuple


class Core(NamedTuple):
    """The part of a header that walks the trees.

    `code` stands in `namespace NAME::detail`, after `n_features`, `n_trees` and `n_scores`. For `T`
    float and double, and `n` numeric rows of `n_features` values each, it defines

        template <class T> void leaves_of(const T* rows, std::size_t n, std::int32_t* leaves);
        template <class T> void scores_of(const T* rows, std::size_t n, double* raw);

    which fill `n x n_trees` leaf numbers and `n x n_scores` raw scores, base and mean included.
    <array>, <cmath>, <cstddef> and <cstdint> are included, and the name `shell` is taken.
    """

    code: str
    preamble: str = ""  # includes and macros, before the namespace
    epilogue: str = ""  # `#undef`s, after the namespace
    comments: tuple[str, ...] = ()  # lines for the opening comment
    public_data: str = ""  # in `namespace NAME`, before `code`
    public_functions: str = ""  # in `namespace NAME`, after the shared interface
