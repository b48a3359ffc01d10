"""Which of a dataset's classes are the animal."""

import re
from collections.abc import Collection, Sequence

from barncount.errors import DatasetError
from barncount.species import Species

_NAMES = {
    "pig": {"pig", "piglet", "hog", "sow", "boar", "swine"},
    "chicken": {"chicken", "chick", "broiler", "hen", "rooster", "bird"},
}
_LISTED = 30


def plain(name: str) -> str:
    return name.strip().casefold()


def choose_classes(
    used: Collection[str], declared: Collection[str], species: Species | None, asked: Sequence[str]
) -> set[str]:
    """All names are `plain`, except those that the user `asked` for."""
    known = {*used, *declared}
    listing = ", ".join(f"'{name}'" for name in sorted(known)[:_LISTED]) or "none"
    if asked:
        if missing := [name for name in asked if plain(name) not in known]:
            raise DatasetError(f"there is no class '{missing[0]}' (found: {listing})")
        return set(map(plain, asked))
    if not species:
        return known
    animals = {name for name in known if _words(name) and _words(name) <= _NAMES[species]}
    # 'dead chicken' and 'pig head' may or may not be animals to count.
    doubtful = {name for name in used if _words(name) & _NAMES[species]} - animals
    if not used or (animals & set(used) and not doubtful):
        return animals
    others = set().union(*(names for other, names in _NAMES.items() if other != species))
    if len(used) == 1 and not animals and not _words(next(iter(used))) & others:
        return set(used)
    raise DatasetError(
        f"it is unclear which classes are {species}s (found: {listing}); name each with --class"
    )


def _words(name: str) -> set[str]:
    """Numbers and plurals aside: 'Pigs' and 'pig-3' are pigs."""
    return {word.removesuffix("s") for word in re.findall(r"[^\W\d_]+", name)}
