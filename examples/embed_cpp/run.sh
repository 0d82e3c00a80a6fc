#!/bin/sh
# Trains a tree, exports it as a header, and builds and runs main.cpp with it.
set -eu
here=$(dirname "$0")
build=$(mktemp -d)
trap 'rm -rf "$build"' EXIT

treegen train "$here/../weather.csv" --algorithm id3 -o "$build/weather.hpp" --verify
${CXX:-c++} -std=c++17 -O2 -I "$build" "$here/main.cpp" -o "$build/weather"
"$build/weather"
