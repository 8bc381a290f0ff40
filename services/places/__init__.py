"""Recognising places: descriptors, a map, learnt feature weights, sequences and a skyline compass."""
