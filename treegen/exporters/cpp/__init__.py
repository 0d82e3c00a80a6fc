"""The C++17 header, in each of its styles."""
