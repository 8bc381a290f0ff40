"""The live page: a unit of its own, which loads neither numpy nor OpenCV."""
