"""What can go wrong in the warehouse, sorted by what the caller should do about it."""

from acr_sdk.errors import ACRError


class InvalidQueryError(ACRError):
    """The caller asked for something that does not exist. The message lists what does."""


class ConflictError(ACRError):
    """The request clashes with what is stored, such as a name that is taken."""


class StorageError(ACRError):
    """The lake or the catalog cannot be read or written. Nothing may be concluded from the data."""


class StaleInputsError(ACRError):
    """Another job replaced this job's inputs first. Nothing was published; run it again."""


class LostFileError(StorageError):
    """The store answers, but a file is missing or damaged. Without that file, the work can be done again."""
