"""A number with its noun."""


def number_of(count: int | str, noun: str, plural: str = "") -> str:
    """Gives "1 pig", "30 pigs" or "? pigs". `plural` is for nouns such as "entry"."""
    return f"{count} {noun_for(count, noun, plural)}"


def noun_for(count: int | str, noun: str, plural: str = "") -> str:
    """The noun alone, where the number is set apart from it."""
    return noun if count == 1 else plural or f"{noun}s"
