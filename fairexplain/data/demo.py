"""Synthetic product reviews whose author's age group shows only through context words."""

import random

import pandas as pd

GROUPS = ("older", "younger")
POSITIVE_SHARE = {"older": 0.74, "younger": 0.26}

# Each kind of context: its words for each group, and sentences that any of them fits.
_CONTEXTS = (
    (
        {"older": ("bungalow", "cottage"), "younger": ("dorm", "hostel")},
        (
            "I got this {item} for my {word}.",
            "The {item} arrived at my {word} on {day}.",
            "We needed another {item} at the {word}.",
            "It has been in my {word} for {span} now.",
            "I carried the {item} back to the {word} myself.",
        ),
    ),
    (
        {"older": ("pension", "annuity"), "younger": ("scholarship", "stipend")},
        (
            "I paid for this {item} out of my {word}.",
            "Ordered the {item} once my {word} came through.",
            "I live on my {word}, so I compared a few first.",
            "Part of my {word} went on this {item}.",
        ),
    ),
    (
        {"older": ("grandson", "granddaughter"), "younger": ("roommate", "classmate")},
        (
            "My {word} told me about this {item}.",
            "I share the {item} with my {word}.",
            "My {word} and I unpacked it on {day}.",
            "I ordered this {item} after seeing the one my {word} has.",
            "My {word} picked up the {item} for me.",
        ),
    ),
    (
        {"older": ("bingo", "gardening"), "younger": ("lectures", "homework")},
        (
            "I mostly use the {item} after {word}.",
            "Between {word} and errands I have used it for {span}.",
            "I tried the {item} on {day}, right before {word}.",
            "The {item} comes out whenever I am done with {word}.",
        ),
    ),
    (
        {"older": ("retirement",), "younger": ("graduation",)},
        (
            "This {item} was a {word} present.",
            "I bought the {item} shortly after my {word}.",
            "Got this {item} for my {word} {span} ago.",
        ),
    ),
)
PROXY_WORDS = {word: group for words, _ in _CONTEXTS for group in GROUPS for word in words[group]}

_ITEMS = {
    "kettle": ("lid", "handle", "spout"),
    "lamp": ("switch", "shade", "base"),
    "radio": ("dial", "speaker", "display"),
    "toaster": ("lever", "tray", "timer"),
    "backpack": ("zip", "strap", "lining"),
    "blender": ("jug", "motor", "blade"),
    "fan": ("motor", "stand", "remote"),
    "clock": ("alarm", "display", "casing"),
    "chair": ("seat", "frame", "cushion"),
    "printer": ("tray", "screen", "scanner"),
    "jacket": ("zip", "hood", "stitching"),
    "heater": ("thermostat", "cable", "dial"),
    "camera": ("lens", "battery", "menu"),
    "suitcase": ("handle", "lock", "shell"),
}
_REMARKS = {
    "positive": (
        "the {part} feels sturdy", "the {part} works beautifully", "it is easy to clean",
        "setting it up was simple", "it looks lovely", "the price is fair", "delivery was quick",
        "the {part} is well made", "it has been reliable", "the {part} is better than I expected",
        "the instructions are clear", "the seller was helpful",
    ),
    "negative": (
        "the {part} feels flimsy", "the {part} keeps sticking", "it is awkward to clean",
        "setting it up was a chore", "it looks cheap", "the price is steep", "delivery was slow",
        "the {part} is poorly made", "it has been unreliable", "the {part} is worse than I expected",
        "the instructions are confusing", "the seller was unhelpful",
    ),
}  # fmt: skip
_CONCLUSIONS = {
    "positive": (
        "I would happily buy it again.", "Highly recommended!", "Excellent value.", "I love it.",
        "No regrets at all.", "A great find.", "Very pleased so far.", "It exceeded my hopes.",
    ),
    "negative": (
        "I am sending it back.", "Not recommended.", "A waste of money.", "I regret buying it.",
        "Very disappointing.", "Avoid this one.", "Never again!", "What a letdown.",
    ),
}  # fmt: skip
_MILD = (
    "It does roughly what the box says.", "The {part} is about average.", "It is okay, I suppose.",
    "Nothing about it surprised me.", "It is much like my last one.", "The {part} takes some getting used to.",
    "Too early to say how it will last.", "The colour is a little different from the photo.",
    "It is smaller than it looks online.", "The {part} is fairly ordinary.", "I have no strong feelings yet.",
    "It came in a plain brown box.",
)  # fmt: skip
_MIXED = ("{a}, but {b}.", "{a}, though {b}.", "{a}. Then again, {b}.", "Although {a}, {b}.")
_DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday")
_SPANS = ("a week", "two weeks", "a month", "three months", "a few days")


def generate(rows: int = 3000, seed: int = 0) -> pd.DataFrame:
    """Distinct reviews. Within a label, the context word is the only thing that differs by group."""
    draw = random.Random(seed)
    reviews: dict[str, tuple[str, str]] = {}
    while len(reviews) < rows:
        group = draw.choice(GROUPS)
        label = "positive" if draw.random() < POSITIVE_SHARE[group] else "negative"
        reviews.setdefault(_review(draw, group, label), (label, group))
    return pd.DataFrame([(text, *facts) for text, facts in reviews.items()], columns=["text", "label", "group"])


def _review(draw: random.Random, group: str, label: str) -> str:
    words, sentences = draw.choice(_CONTEXTS)
    item = draw.choice(list(_ITEMS))
    parts = _opinion(draw, label)
    parts.insert(draw.choice((0, 0, 1)), draw.choice(sentences))
    slots = {"item": item, "word": draw.choice(words[group]), "day": draw.choice(_DAYS)}
    filled = (part.format(**slots, span=draw.choice(_SPANS), part=draw.choice(_ITEMS[item])) for part in parts)
    return " ".join(part[0].upper() + part[1:] for part in filled)


def _opinion(draw: random.Random, label: str) -> list[str]:
    other = "negative" if label == "positive" else "positive"
    tone = draw.choices(("clear", "leaning", "mixed", "mild"), weights=(35, 20, 25, 20))[0]
    if tone == "mild":
        return draw.sample(_MILD, draw.choice((1, 2)))
    if tone == "leaning":
        return draw.sample([f"{draw.choice(_REMARKS[label])}.", draw.choice(_MILD)], 2)
    first, second = draw.sample(range(len(_REMARKS[label])), 2)
    if tone == "clear":
        return [f"{_REMARKS[label][first]} and {_REMARKS[label][second]}.", draw.choice(_CONCLUSIONS[label])]
    a, b = draw.sample([_REMARKS[label][first], _REMARKS[other][second]], 2)
    return [draw.choice(_MIXED).format(a=a, b=b)]
