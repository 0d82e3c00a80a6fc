"""Scoring callers' rows: reading their cells, walking the trees in batches, calling native code."""
