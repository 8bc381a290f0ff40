"""Trains the scene's heads: `python -m training DATA`. See docs/scene.md."""
