"""A typed table -> a Model: grow a draft, prune it, freeze it. `fitting` is the overview."""
