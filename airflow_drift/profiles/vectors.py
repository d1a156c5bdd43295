"""What engines and measures agree on about vectors."""

COORDINATES = tuple(f"coordinate_{index}" for index in range(16))
"""The derived columns that hold a vector's numbers at even steps along it."""

_NUMBER = r" *-?[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]{1,2})? *"
VECTOR_PATTERN = rf"^ *[\[{{]{_NUMBER}(,{_NUMBER})*[\]}}] *$"
"""As JSON, pgvector and PostgreSQL's arrays spell one."""
