"""Decides which relations are tight: trusted to hold for good, whatever the season."""

from msgspec import structs

from interwoven.pipeline.relations.model import Profile, Relation

# A tight relation's error is at most this share of its target's spread.
TIGHT_ERROR = 0.2

# By form: the share of its error under which other relations guard it. And the factor on its tolerances if they do.
GUARDING = {"alignment": 1.0, "static": 0.33}
GUARDED = 2


def with_tightness(relations: list[Relation], profiles: dict[str, Profile]) -> tuple[Relation, ...]:
    def share(relation: Relation) -> float:
        return relation.error / profiles[relation.target.sensor].spread

    lasting = [relation for relation in relations if relation.form in ("static", "lagged")]

    def judged(relation: Relation) -> Relation:
        if not relation.terms:
            return relation
        # A crude relation leaves out bends, inertia and whatever else its sensors depend on, such as the weather. If
        # sharper ones connect them all, those guard them, and it only has to show a gross fault.
        sharper = [one for one in lasting if share(one) < GUARDING.get(relation.form, 0) * share(relation)]
        links, target = [set(one.sensors) for one in sharper], relation.target
        has_better = relation.form == "alignment" or any(one.target == target for one in sharper)
        if has_better and all(connected({target.sensor}, name, links) for name in relation.inputs):
            return structs.replace(relation, tolerances=tuple(GUARDED * one for one in relation.tolerances))
        return structs.replace(relation, tight=share(relation) <= TIGHT_ERROR)

    return tuple(map(judged, relations))


def connected(reached: set[str], other: str, links: list[set[str]]) -> bool:
    while other not in reached and (further := [link for link in links if link & reached and link - reached]):
        reached = reached.union(*further)
    return other in reached
