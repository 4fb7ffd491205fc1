"""Small pieces of English."""


def counted(count: int, noun: str) -> str:
    """As in "1 cue" and "1,200 cues"."""
    return f"{count:,} {noun}{'s' * (count != 1)}"
