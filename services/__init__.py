"""The work: plain functions on arrays, and the data folder."""
