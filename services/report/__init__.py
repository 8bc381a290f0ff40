"""One HTML page about a data folder."""
