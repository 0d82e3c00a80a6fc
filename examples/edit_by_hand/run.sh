#!/bin/sh
# Train a small tree, compare it with an edited copy, and ship the copy. Writes to the current folder.
set -eu
here=$(dirname "$0")

cut -d, -f1,2,5,14,21 "$here/../credit_g.csv" > loans.csv
treegen train loans.csv --max-depth 2 -o trained.tree

cp "$here/edited.tree" credit.tree
treegen check credit.tree --data loans.csv --strict
treegen fmt credit.tree
treegen diff trained.tree credit.tree --data loans.csv || [ $? -eq 1 ]  # 1 means that they differ
treegen refit credit.tree loans.csv
treegen explain credit.tree loans.csv --row 1
treegen export credit.tree -o credit.py -o credit.onnx --verify
