"""The firmware header: freestanding C99 with the trees packed into a stream of bits.

inputs                  the element type of a row, and the thresholds that are exact for it
graph                   the trees as one graph of simple questions, with equal parts merged
records, packing, bits  a graph as a stream of bits
leaves                  what the leaves add to the scores, each distinct leaf once
points                  scores as integers, and whether those give the model's labels
plan                    which of all these a model's header uses
tables, arrays          a plan as C arrays; `listing` and `names` make them readable
header, costs           the text, and what it says of itself
changes                 the labels that a header changes on a user's rows
"""
