"""Views of a model that the targets print."""
