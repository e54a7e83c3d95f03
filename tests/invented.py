"""Invented accident reports to train on. No event, place or aircraft in them is real."""

import random

UNRELATED = [
    "Whisk the eggs with the sugar until pale.",
    "The senate postponed the vote on the budget.",
    "Jupiter has dozens of small moons.",
    "He tuned the old violin before the concert.",
    "The compiler rejects unused imports.",
    "Our train was late again on Tuesday.",
    "The goalkeeper saved a penalty in the final minute.",
    "Penguins huddle together to survive the winter.",
    "The museum opens at ten on weekdays.",
    "Interest rates rose by half a point.",
]

CHOICES = {
    "craft": ["airplane", "airplane", "airplane", "helicopter", "glider", "biplane"],
    "rating": ["private", "commercial", "student", "retired"],
    "town": ["Marlow", "Dunmore", "Ashby", "Kelton", "Redfield", "Winslow", "Harlan", "Tilden"],
    "month": ["January", "March", "April", "June", "August", "October", "November"],
    "purpose": ["personal", "instructional", "business", "survey"],
    "place": ["field", "meadow", "road", "pasture", "beach"],
    "obstacle": ["fence", "tree", "ditch", "pole", "barn"],
    "part": ["wing", "fuselage", "tail", "rudder"],
    "component": ["carburetor", "magneto", "pump", "valve", "filter"],
    "fault": ["crack", "leak", "blockage"],
    "official": ["inspector", "mechanic", "investigator"],
    "height": ["500", "1,200", "3,000", "4,500"],
}

# Each stage of a report: how often it is told, and the ways to tell it.
STAGES = [
    (
        1.0,
        "On {month} {day}, a small {craft} was substantially damaged near {town}.",
        "On {month} {day}, a {craft} was destroyed during a forced landing near {town}.",
        "A rented {craft} crashed near {town} on {month} {day}.",
    ),
    (
        0.8,
        "The {rating} pilot was not injured.",
        "The {rating} pilot and a passenger received minor injuries.",
        "The {rating} pilot, the sole occupant of the {craft}, was seriously injured.",
    ),
    (
        0.6,
        "Visual conditions prevailed for the {purpose} flight.",
        "The weather was clear, and no plan was filed for the {purpose} flight.",
    ),
    (
        0.5,
        "The flight originated at {origin} about an hour earlier.",
        "The flight had departed from {origin} with full tanks.",
    ),
    (
        1.0,
        "The pilot reported that the engine lost power at {height} feet.",
        "According to the pilot, the engine began to run roughly during the climb.",
        "The pilot said that the engine stopped without warning.",
    ),
    (
        0.6,
        "{he} switched tanks and tried to restart the engine.",
        "{he} checked {his} gauges, but the engine did not respond.",
    ),
    (
        1.0,
        "{he} then chose a {place} for an emergency landing.",
        "{he} turned the {craft} toward a nearby {place}.",
        "Unable to hold altitude, the pilot landed on a {place}.",
    ),
    (
        1.0,
        "The {craft} rolled across the {place} and struck a {obstacle}.",
        "At the end of the {place}, the {craft} hit a {obstacle} and overturned.",
        "It touched down hard, and the {part} struck a {obstacle}.",
    ),
    (
        1.0,
        "The {official} who examined the wreckage found a {fault} in the {component}.",
        "An examination of the engine revealed a {fault} in the {component}.",
    ),
    (
        0.5,
        "The {component} had not been replaced since the last overhaul.",
        "The {official} said that the {fault} had starved the engine of fuel.",
    ),
]


def reports(count: int, seed: int = 0) -> list[list[str]]:
    """Reports of 5 to 10 sentences. A longer run from the same seed starts with a shorter one."""
    rng = random.Random(seed)
    return [_report(rng) for _ in range(count)]


def _report(rng: random.Random) -> list[str]:
    facts = {name: rng.choice(options) for name, options in CHOICES.items()}
    facts["he"], facts["his"] = rng.choice([("He", "his"), ("She", "her")])
    facts["origin"] = rng.choice([town for town in CHOICES["town"] if town != facts["town"]])
    facts["day"] = str(rng.randint(1, 28))
    told = [rng.choice(ways) for chance, *ways in STAGES if rng.random() < chance]
    return [way.format(**facts).replace(" a airplane", " an airplane") for way in told]
