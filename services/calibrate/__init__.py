"""The steps of `skyseam calibrate`, on frames from a camera, from files or from a data folder."""
