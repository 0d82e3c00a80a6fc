"""The firmware header: freestanding C99 with the trees packed into a stream of bits.

inputs     the element type of a row, and the thresholds that are exact for it
graph      the trees as one graph of simple questions, with equal parts merged
packing    a graph as bits
leaves     what the leaves add to the scores, each distinct leaf once
points     scores as integers, and whether those give the model's labels
plan       which of these a model's header uses
header     the text, helped by `arrays`, `listing` and `names`
"""
