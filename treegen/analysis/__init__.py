"""Questions about a model, and edits to it."""
