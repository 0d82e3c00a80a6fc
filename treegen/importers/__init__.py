"""Models that other libraries trained: a folder for each library."""
