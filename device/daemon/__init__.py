"""The daemon: parts around one bus, on one event loop, with each camera in a process of its own."""
