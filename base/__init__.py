"""The few words that every layer uses."""
