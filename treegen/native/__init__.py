"""Builds a model's C++ with the local compiler and calls it from Python."""
