"""The parts that turn messages into other messages."""
