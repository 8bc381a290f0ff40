"""The ants' walk. Equation numbers are the paper's.

This is the only copy: Python runs it on lists, and numba compiles it for arrays, with identical results. So maps
are flat, and random numbers come from a generator written here. The two swarms' maps lie end to end.
"""

from typing import TypeAlias

from skyseam.base.arrays import Array
from skyseam.services.trail.grid import COLUMNS, ROWS

Flat: TypeAlias = Array | list[float]
RngState: TypeAlias = Array | list[int]

# Maps are padded with their edge cells, as far as an ant can sense or mark.
PAD = 6
STRIDE = COLUMNS + 2 * PAD
CELLS = STRIDE * (ROWS + 2 * PAD)

# The five actions, from left through ahead to right. Each senses two or three cells along its own move.
MOVE_X = (-2, -2, 0, 2, 2)
MOVE_Y = (0, -2, -2, -2, 0)
AHEAD = 2
GREEDY_WEIGHT, TRACK_WEIGHT, CENTRE_WEIGHT, AHEAD_WEIGHT, COMMIT_WEIGHT = 0.45, 0.35, 0.10, 0.05, 0.05
SAME_SEGMENT = 0.06  # zeta
NOISE, NOISE_DECAY = 0.4, 0.02  # gamma
MAX_STEPS = 50  # eta
MAX_RANGE_CELLS = 30
BASE_DOSE, APPEARANCE_DOSE, SHARED_DOSE = 0.008, 0.01, 0.3  # epsilon, beta, upsilon
TRUST, TRUST_GROWTH = 0.3, 0.02  # rho: how far pheromone counts against conspicuity in placing an ant
MAX_TRIES = 1000
RNG_MODULUS = 2**31 - 1


def uniform(rng_state: RngState) -> float:
    """Uniform in 0..1, by Park and Miller's generator."""
    rng_state[0] = rng_state[0] * 48271 % RNG_MODULUS
    return rng_state[0] / RNG_MODULUS


def cell_at(x: int, y: int) -> int:
    return (y + PAD) * STRIDE + x + PAD


def place(conspicuity: Flat, guide: Flat, base: int, trust: float, margin: int, rng_state: RngState) -> tuple[int, int]:
    """(7) to (9): a start near the bottom, more likely where the map is conspicuous or already marked."""
    x, y = 0, ROWS - 1 - int(uniform(rng_state) * 0.1 * ROWS)
    for _ in range(MAX_TRIES):
        x = margin + int(uniform(rng_state) * (COLUMNS - 2 * margin))
        total, most = 0.0, 0.0
        for row in range(y - 2, y + 3):
            first = base + cell_at(x - 4, row)
            for cell in range(first, first + 9):
                total += conspicuity[cell]
                if guide[cell] > most:
                    most = guide[cell]
        if uniform(rng_state) < trust * most + (1 - trust) * total / 45:
            break
    return x, y


def off_centre(conspicuity: Flat, here: int, x: int) -> float:
    """From -1 to 1: where the middle of the row's run of like cells lies, seen from the ant."""
    level = conspicuity[here]
    left = right = 0
    while left < x and abs(conspicuity[here - left - 1] - level) <= SAME_SEGMENT:
        left += 1
    while x + right < COLUMNS - 1 and abs(conspicuity[here + right + 1] - level) <= SAME_SEGMENT:
        right += 1
    return (right - left) / max(left + right + 1, 2)


def sense(values: Flat, here: int, action: int) -> float:
    """The mean over an action's receptive field."""
    step = MOVE_Y[action] * STRIDE + MOVE_X[action]
    near = values[here + step] + values[here + 2 * step]
    return near / 2 if MOVE_Y[action] else (near + values[here + 3 * step]) / 3


def choose(
    conspicuity: Flat, guide: Flat, here: int, x: int, usual: float, last: int, noise: float, rng_state: RngState
) -> int:
    """(10) to (15): the action with the most votes. `usual` is the mean conspicuity of the path so far."""
    offset = off_centre(conspicuity, here, x)
    best, best_utility = 0, -1.0
    for action in range(5):
        seen = sense(conspicuity, here, action)
        utility = (
            GREEDY_WEIGHT * seen
            + TRACK_WEIGHT * (1 - abs(seen - usual))
            + CENTRE_WEIGHT * abs(offset) * (5 - action if offset < 0 else action + 1) / 5
            + AHEAD_WEIGHT * (1 - abs(action - AHEAD) / 2)
            + COMMIT_WEIGHT * (1 - abs(action - last) / 4)
            + sense(guide, here, action)
            + noise * uniform(rng_state)
        )
        if utility > best_utility:
            best, best_utility = action, utility
    return int(5 * uniform(rng_state)) if abs(best - last) == 4 else best


def walk(conspicuity: Flat, guide: Flat, base: int, start_x: int, start_y: int, rng_state: RngState) -> list[int]:
    """The cells that one ant visits."""
    x, y, action, noise = start_x, start_y, AHEAD, NOISE
    path = [cell_at(x, y)]
    seen = 0.0
    for _ in range(MAX_STEPS):
        here = base + path[-1]
        seen += conspicuity[here]
        action = choose(conspicuity, guide, here, x, seen / len(path), action, noise, rng_state)
        x, y, noise = x + MOVE_X[action], y + MOVE_Y[action], noise * (1 - NOISE_DECAY)
        if x < 0 or x >= COLUMNS or y < 0 or (x - start_x) ** 2 + (y - start_y) ** 2 > MAX_RANGE_CELLS**2:
            break
        path.append(cell_at(x, y))
    return path


def deposit(guide: Flat, clean: Flat, base: int, path: list[int], dose: float) -> None:
    """(6): on the ant's own two maps, and a share on the other swarm's guide."""
    other = CELLS - base
    for sideways in range(-PAD, PAD + 1):
        amount = dose * (1 - 0.15 * abs(sideways))
        share = SHARED_DOSE * amount
        for visited in path:
            cell = visited + sideways
            clean[base + cell] += amount  # capped by the caller, as no ant reads it
            own, shared = guide[base + cell] + amount, guide[other + cell] + share
            guide[base + cell] = own if own < 1 else 1.0
            guide[other + cell] = shared if shared < 1 else 1.0


def run_swarms(
    conspicuity: Flat, likeness: Flat, guide: Flat, clean: Flat, pairs: int, margin: int, rng_state: RngState
) -> None:
    """Run ants on the two maps in turn. `likeness` is one map: each cell's probability by the learnt appearance."""
    for pair in range(pairs):
        for base in (0, CELLS):
            x, y = place(conspicuity, guide, base, TRUST + TRUST_GROWTH * pair, margin, rng_state)
            path = walk(conspicuity, guide, base, x, y, rng_state)
            alike = 0.0
            for cell in path:
                alike += likeness[cell]
            deposit(guide, clean, base, path, BASE_DOSE + APPEARANCE_DOSE * alike / len(path))
