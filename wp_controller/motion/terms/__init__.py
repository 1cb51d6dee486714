"""The terms of a joint's cost, one in each file.

Each file has a function `cost(recording, context)`. It returns the term at a weight of 1, either
for each tick, shape (ticks, joints), or for the whole trial, shape (joints,). The term's weight is
the setting of the same name, which `CostSettings` declares with `weight`.
"""
