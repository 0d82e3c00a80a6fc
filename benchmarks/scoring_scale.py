"""How the `fast` style grows with the number of trees, at 255 leaves each.

python benchmarks/scoring_scale.py
"""

import resource
from dataclasses import replace

import numpy as np
from scoring_models import LARGE_RECIPES, load_case
from scoring_native import treegen_scorer
from timing import best_time, print_table

import treegen

TREE_COUNTS = (125, 250, 500, 1000)


def main() -> None:
    lines = []
    for name, recipe in LARGE_RECIPES.items():
        case = load_case(name)
        whole = treegen.convert(case.fitted, check=False)
        for count in TREE_COUNTS:
            model = replace(whole, trees=whole.trees[:count])
            part = case._replace(name=f"{name}_{count}")
            scorer = treegen_scorer(part, model, "-O3 -march=native")
            np.testing.assert_array_equal(scorer.batch()[:2000, 0], model.predict(case.rows[:2000]))
            ns = 1e9 * best_time(scorer.batch) / len(case.rows)
            figures = f"{ns:,.0f}", f"{ns / count:.2f}", f"{scorer.build_seconds:.1f}"
            lines.append([recipe.title, f"{count:,}", *figures])
    print_table(["Model", "Trees", "ns a row", "ns a tree", "Export and compile, CPU s"], lines)
    megabytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
    print(f"\nThe compiler's peak memory was at most {megabytes:,.0f} MB.")


if __name__ == "__main__":
    main()
