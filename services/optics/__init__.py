"""From two sensors behind a mirror to one panorama, and the calibration of each step."""
