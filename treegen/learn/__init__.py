"""A typed table -> a Model: grow a tree, prune it, finalise it. `fitting` is the overview."""
