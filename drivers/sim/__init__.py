"""One simulated world with known truth, fault injection and replay."""
