"""scikit-learn's pipelines, with the preprocessing folded into the trees.

Every column that a supported step gives depends on one raw column, its root. `layout` finds the
roots, and `axes` divides each root's values into pieces on which every step is monotone. `probing`
then finds, by calling the fitted steps themselves, the last raw value that passes each threshold,
and `folding` writes the tests in those terms. No step's arithmetic is repeated here.
"""
