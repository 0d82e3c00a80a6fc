"""The compiled loops of the learners. `records` holds their vocabulary.

They use plain loops throughout: an array expression or a slice assignment costs numba half a
second or more of the first run.
"""
