"""The daemon: supervised services on one event loop, with each camera in a process of its own."""
