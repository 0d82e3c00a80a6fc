"""How large a model may be. Readers check before they allocate; docs/limits.md lists them."""

from treegen.errors import TreegenError

MAX_MODEL_FILE_BYTES = 1 << 32
MAX_NODES = 50_000_000
MAX_LEAF_SCORES = 250_000_000  # leaves x scores a leaf, which are stored densely
MAX_WRITTEN_ZEROS = 10_000_000  # among the leaf scores in C++, Python and ONNX, or if it is more:
MAX_WRITTEN_ZEROS_A_LEAF = 1_000
MAX_FEATURES = 1_000_000
MAX_OUTPUTS = 100_000
MAX_FORMULA_SCORES = 1_000_000  # in all the sums
MAX_CLASSES_WITH_COSTS = 256  # the label's rule has a term for each pair
MAX_NAME_CHARACTERS = 4_000  # a file may give a name once that an export spells at every split
MAX_NESTING = 4_000  # `if` inside `if`; an `elif` chain does not nest
MAX_CONDITION_DEPTH = 50  # brackets; CPython stops at 200 and clang at 256
MAX_CONDITION_TESTS = 5_000
MAX_EXPRESSION_DEPTH = 50
MAX_EXPRESSION_STEPS = 5_000  # numbers, names and operations
MAX_EXPANDED_STEPS = 500_000  # once the operations that a target lacks are written out
MAX_JAVA_METHOD = 40_000  # characters of arithmetic; its bytecode must fit in 64 KiB
MAX_ONNX_PATH = 10_000  # tests on one path; onnxruntime loads a tree by recursion
MAX_ONNX_BYTES = (1 << 31) - 1  # protobuf stops here
MAX_STATEMENT_CHARACTERS = 1 << 24  # of a .tree file; the longest is a list of categories
MAX_TABLE_LINE = 1 << 25  # characters
MAX_TABLE_CELLS = 4_000_000_000  # of a Parquet or ARFF file that is read whole
MAX_SHEET_ROWS, MAX_SHEET_COLUMNS = 1 << 20, 1 << 14  # Excel stops here
MAX_SHEET_CELL = 32_767  # characters
MAX_WORKBOOK_EXPANSION = 500  # unpacked size over packed size
PROOF_SECONDS = 60.0  # for each claim, unless the caller gives another limit


def check_limit(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise TreegenError(f"{what}: {count:,} is past treegen's limit of {limit:,}")
