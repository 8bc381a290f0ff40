"""Keeping a process as small as what it really holds. Left alone, glibc keeps some 80 MB of freed images."""

import ctypes

M_MMAP_THRESHOLD, M_ARENA_MAX = -3, -8
IMAGE_BYTES = 512 * 1024
_LIBC = ctypes.CDLL(None)


def return_freed_images() -> None:
    """Call once, before any thread starts."""
    if mallopt := getattr(_LIBC, "mallopt", None):
        mallopt(M_MMAP_THRESHOLD, IMAGE_BYTES)
        mallopt(M_ARENA_MAX, 1)


def trim_heap() -> None:
    if malloc_trim := getattr(_LIBC, "malloc_trim", None):
        malloc_trim(0)
