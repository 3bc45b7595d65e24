"""Decides which relations are tight: trusted to hold for good, whatever the season."""

from msgspec import structs

from interwoven.pipeline.relations.model import Profile, Relation

# A tight relation's error is at most this share of its target's spread.
TIGHT_ERROR = 0.2


def with_tightness(relations: list[Relation], profiles: dict[str, Profile]) -> tuple[Relation, ...]:
    def share(relation: Relation) -> float:
        return relation.error / profiles[relation.target.sensor].spread

    statics = [
        (share(relation), set(relation.sensors)) for relation in relations if relation.form in ("static", "lagged")
    ]

    def is_tight(relation: Relation) -> bool:
        if not relation.terms or share(relation) > TIGHT_ERROR:
            return False
        # An alignment leaves out whatever else its pair depends on, such as the weather. If sharper relations
        # connect the pair, they guard it, and the alignment may follow the seasons.
        sharper = [sensors for error, sensors in statics if error < share(relation)]
        return relation.form != "alignment" or not connected({relation.target.sensor}, relation.inputs[0], sharper)

    return tuple(structs.replace(relation, tight=is_tight(relation)) for relation in relations)


def connected(reached: set[str], other: str, links: list[set[str]]) -> bool:
    while other not in reached and (further := [link for link in links if link & reached and link - reached]):
        reached = reached.union(*further)
    return other in reached
