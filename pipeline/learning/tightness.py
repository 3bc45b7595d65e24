"""Decides which relations are tight: trusted to hold for good, whatever the season."""

from msgspec import structs

from interwoven.pipeline.relations.model import Profile, Relation

# A tight relation's error is at most this share of its target's spread.
TIGHT_ERROR = 0.2

# The factor on the tolerances of an alignment that sharper relations guard.
GUARDED = 2


def with_tightness(relations: list[Relation], profiles: dict[str, Profile]) -> tuple[Relation, ...]:
    def share(relation: Relation) -> float:
        return relation.error / profiles[relation.target.sensor].spread

    statics = [
        (share(relation), set(relation.sensors)) for relation in relations if relation.form in ("static", "lagged")
    ]

    def judged(relation: Relation) -> Relation:
        if not relation.terms:
            return relation
        # An alignment leaves out the bends and whatever else its pair depends on, such as the weather. If sharper
        # relations connect the pair, they guard it, and the alignment only has to show a gross parting.
        sharper = [sensors for error, sensors in statics if error < share(relation)]
        if relation.form == "alignment" and connected({relation.target.sensor}, relation.inputs[0], sharper):
            return structs.replace(relation, tolerances=tuple(GUARDED * one for one in relation.tolerances))
        return structs.replace(relation, tight=share(relation) <= TIGHT_ERROR)

    return tuple(map(judged, relations))


def connected(reached: set[str], other: str, links: list[set[str]]) -> bool:
    while other not in reached and (further := [link for link in links if link & reached and link - reached]):
        reached = reached.union(*further)
    return other in reached
