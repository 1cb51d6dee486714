"""The textbook methods against their theory. docs/theory.md derives the predictions.

Each experiment has `measure(effort, seed)`, where `effort` scales the number of samples.
"""
