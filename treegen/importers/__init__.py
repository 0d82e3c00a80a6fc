"""Models that other libraries trained: one module a source."""
