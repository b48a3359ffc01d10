"""Keep users' text as text, in a terminal and in a spreadsheet."""

import re

# Controls, line separators, direction overrides, and the surrogates of undecodable file names.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
# A spreadsheet set to split at semicolons starts a cell after each of them too.
_FORMULA_START = re.compile(r'(^|;)(?=[\s"]*[=+\-@])')


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def spreadsheet_text(text: str) -> str:
    return _FORMULA_START.sub(r"\1'", printable(text))
