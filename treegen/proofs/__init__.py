"""Claims about every input: proven, refuted by a row, or left undecided."""
