"""Weighing sources of the time or the place against each other, so that no single one overrules the rest."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from itertools import combinations, starmap
from typing import Generic, TypeVar

Value = TypeVar("Value")

EARLIER = "earlier"  # the witness that remembers what a receiver said before it jumped
RECEIVER_WEIGHTS = {"outside": 4.0, "inside": 3.0}
BOTH_WEIGHT = 8.0  # of what both receivers said before they jumped together, as under spoofing
FORGOTTEN_S = 300.0  # a witness that was outvoted, and has been silent this long, no longer counts


@dataclass(slots=True)
class Claim(Generic[Value]):
    witness: str
    value: Value
    weight: float
    heard_s: float  # monotonic
    source: str = ""  # as records name it


@dataclass(frozen=True)
class Ruling(Generic[Value]):
    camp: dict[str, Claim[Value]]  # the heaviest group of witnesses that all agree
    dissent: dict[str, Claim[Value]]
    is_sure: bool  # nobody dissents, or the camp also has more witnesses than any other

    def forgotten(self, now_s: float) -> list[str]:
        """While the matter is open, every witness is kept."""
        silent = (
            name for name, claim in self.dissent.items() if name == EARLIER or now_s - claim.heard_s > FORGOTTEN_S
        )
        return list(silent) if self.is_sure else []


def weigh(
    claims: Collection[Claim[Value]],
    agree: Callable[[Claim[Value], Claim[Value]], bool],
    weight: Callable[[Claim[Value]], float] = lambda claim: claim.weight,
    only_supports: str = "",
) -> Ruling[Value]:
    """The witness that `only_supports` adds its weight to those that it agrees with, but casts no doubt on others."""
    if all(starmap(agree, combinations(claims, 2))):
        return Ruling({claim.witness: claim for claim in claims}, {}, True)
    heaviest_first = sorted(claims, key=weight, reverse=True)

    def camp_of(seed: Claim[Value]) -> dict[str, Claim[Value]]:
        members = {seed.witness: seed}
        for claim in heaviest_first:
            if claim is not seed and all(agree(claim, member) for member in members.values()):
                members[claim.witness] = claim
        return members

    camps = {claim.witness: camp_of(claim) for claim in heaviest_first}
    camp = max(camps.values(), key=lambda members: sum(map(weight, members.values())), default={})
    dissent = {each.witness: each for each in heaviest_first if each.witness not in (*camp, only_supports)}
    return Ruling(camp, dissent, all(len(camps[name]) < len(camp) for name in dissent))
