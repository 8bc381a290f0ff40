"""Following a trail through colour frames, by swarm saliency (Santana et al., J. Field Robotics 30(1), 2013)."""
