import threading


class Pins:
    """RPi.GPIO, with a button that gives these levels, one a reading."""

    BCM, OUT, IN, LOW, PUD_UP = "bcm", "out", "in", False, "up"

    def __init__(self, levels=(), busy=None):
        self.levels, self.busy, self.claimed, self.played = list(levels), busy, {}, threading.Event()
        self.left = {}  # the level of each pin when it was released

    def setmode(self, mode):
        assert mode == "bcm"

    def setup(self, pin, direction, initial=None, pull_up_down=None):
        if pin == self.busy:
            raise RuntimeError("GPIO busy")
        self.claimed[pin] = initial if direction == "out" else pull_up_down

    def output(self, pin, level):
        self.claimed[pin] = level

    def input(self, pin):
        if self.levels:
            return int(self.levels.pop(0))
        self.played.set()
        return 1

    def cleanup(self, pin):
        self.left[pin] = self.claimed.pop(pin)
