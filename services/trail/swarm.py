"""Two swarms of ants turn two conspicuity maps into one pheromone map."""

import functools
import inspect
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

import cv2
import numpy as np

from skyseam.base.arrays import Array
from skyseam.services.trail import ants

FIELD_SHARE = 0.1  # lambda: how much of the neural field the ants find as pheromone
# Python walks this many ants in about the time that loading numba takes, so a short run never loads it.
ANTS_BEFORE_COMPILING = 3000
SIGNATURE = "void(f8[::1], f8[::1], f8[::1], f8[::1], i8, i8, i8[::1])"


@functools.cache
def compiled_swarms() -> Future[Callable[..., None] | None]:
    """`ants.run_swarms` as machine code, or None without the `fast` extra.

    It is made in a thread, since the first compiling takes seconds and a live camera cannot wait.
    """
    pool = ThreadPoolExecutor(1)
    future = pool.submit(_compile)
    pool.shutdown(wait=False)
    return future


def _compile() -> Callable[..., None] | None:
    try:
        from numba import njit
        from numba.extending import register_jitable
    except ImportError:
        return None
    for _, function in inspect.getmembers(ants, inspect.isfunction):
        register_jitable(function)
    try:
        compiled: Callable[..., None] = njit(SIGNATURE, cache=True)(ants.run_swarms)
    except RuntimeError:  # nowhere to keep the cache, as on a read-only system
        compiled = njit(SIGNATURE)(ants.run_swarms)
    return compiled


class Swarm:
    """`compiled` says whether to use numba where it is installed; by default, once that pays and it is ready."""

    ants_walked = 0  # in this process

    def __init__(self, pairs: int, margin_cells: int, seed: int, compiled: bool | None = None) -> None:
        self._pairs = pairs
        self._margin_cells = margin_cells
        self._seed = seed
        self._compiled = compiled
        self.reseed()

    def reseed(self) -> None:
        self._random = np.random.default_rng(self._seed)

    def pheromone(self, conspicuity: tuple[Array, Array], field: Array, likeness: Array) -> Array:
        """The saliency map S: the mean of what the two swarms laid down in this frame."""
        maps = [_flat(*conspicuity), _flat(likeness), FIELD_SHARE * _flat(field, field)]
        rng_state = self._random.integers(1, ants.RNG_MODULUS, 1, np.int64)
        clean = np.zeros(2 * ants.CELLS)
        Swarm.ants_walked += 2 * self._pairs
        if run := self._machine_code():
            run(*maps, clean, self._pairs, self._margin_cells, rng_state)
        else:
            laid = clean.tolist()
            seen, alike, guide = (each.tolist() for each in maps)
            ants.run_swarms(seen, alike, guide, laid, self._pairs, self._margin_cells, rng_state.tolist())
            clean[:] = laid
        first, second = np.minimum(clean, 1).reshape(2, -1, ants.STRIDE)[:, ants.PAD : -ants.PAD, ants.PAD : -ants.PAD]
        return np.asarray((first + second) / 2, np.float32)

    def _machine_code(self) -> Callable[..., None] | None:
        by_default = self._compiled is None and Swarm.ants_walked > ANTS_BEFORE_COMPILING and compiled_swarms().done()
        return compiled_swarms().result() if self._compiled or by_default else None


def _flat(*maps: Array) -> Array:
    padded = [cv2.copyMakeBorder(each, ants.PAD, ants.PAD, ants.PAD, ants.PAD, cv2.BORDER_REPLICATE) for each in maps]
    return np.concatenate(padded, axis=None, dtype=np.float64)
