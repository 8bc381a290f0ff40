"""The analysis of Differt and Möller (2016): which separator of sky from ground does best on labelled images."""
