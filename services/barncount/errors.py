"""Faults that a user can mend. Each message names its cause and can be shown as it is."""


class BarncountError(Exception):
    """The base of every error that barncount raises on purpose."""


class UnreadableError(BarncountError):
    """A picture or video that can't be decoded, or is past a limit."""


class ZoneError(BarncountError):
    """A zone that is no simple polygon inside the picture."""


class ModelError(BarncountError):
    """A model that is missing, damaged or made for another species."""


class DatasetError(BarncountError):
    """Labels or a recipe that can't be used as they are."""
