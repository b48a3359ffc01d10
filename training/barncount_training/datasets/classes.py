"""Which of a dataset's classes are the animal."""

import difflib
import re
import unicodedata
from collections.abc import Collection, Sequence

from barncount.common.errors import DatasetError
from barncount.domain.species import Species

_NAMES = {
    "pig": {"pig", "piglet", "hog", "sow", "boar", "swine"},
    "chicken": {"chicken", "chick", "broiler", "hen", "rooster", "bird"},
}
_LISTED = 30
_ALIKE = 0.8


def plain(name: str) -> str:
    return unicodedata.normalize("NFKC", name).strip().casefold()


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


def refuse_slips(used: Collection[str], animals: Collection[str]) -> None:
    """An animal whose label was mistyped or left blank would be learnt as background."""
    for name in sorted(set(used) - set(animals)):
        alike = difflib.get_close_matches(name, animals, cutoff=_ALIKE)
        if alike or not name or sorted(name) in map(sorted, animals):
            raise DatasetError(
                f"the class '{name}' may be a slip for '{(alike or sorted(animals))[0]}'; "
                "mend its labels, or name each class to count with --class"
            )


def _words(name: str) -> set[str]:
    """Numbers and plurals aside: 'Pigs' and 'pig-3' are pigs."""
    return {word.removesuffix("s") for word in re.findall(r"[^\W\d_]+", name)}
