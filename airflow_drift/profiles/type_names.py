"""What a source declares of a column, beyond how its values are read. Each has its own words for it."""

import re

_CATEGORY = re.compile(r"(?i)category|enum( .*)?|dictionary<.*")
_DURATION = re.compile(r"(?i)(\w+_)?(interval|timedelta|duration)(\d+)?([ \[(].*)?")
_NUMBER = (
    r"(u?(tiny|small|big)?int(eger|\d+)?|real|(half)?float\d*|double( precision)?|numeric|decimal\d*)"
    r"(\(\d+(, ?\d+)?\))?"
)
_VECTOR = re.compile(
    rf"(?i){_NUMBER}\[\d*\]|array[(<]{_NUMBER}[)>]|\w*list<\w+: {_NUMBER}( not null)?>(\[\w+\])*"
    r"|(\w+\.)?(vector|halfvec)(\(\d+\))?"
)


def is_category(type_name: str) -> bool:
    """A pandas category, an Arrow dictionary or an enum."""
    return bool(_CATEGORY.fullmatch(type_name))


def is_duration(type_name: str) -> bool:
    """These are read as seconds."""
    return bool(_DURATION.fullmatch(type_name))


def is_vector(type_name: str) -> bool:
    """A flat array or list of numbers, or one of pgvector's types."""
    return bool(_VECTOR.fullmatch(type_name))
