#!/bin/sh
# Prints one applicant's chance of bad credit, from a pipeline and from its ONNX and its C++.
set -eu
here=$(dirname "$0")
build=$(mktemp -d)
trap 'rm -rf "$build"' EXIT

python "$here/convert.py" "$build"
${CXX:-c++} -std=c++17 -I "$build" "$here/main.cpp" -o "$build/credit"
"$build/credit"
