"""Numbers and names as they appear in messages."""

MIN_NAMED_ROWS = 10
"""A value that fewer rows share is never named in a message or in the history."""
RARE_VALUE = "(a rare value)"


def number(value: float, origin: int = 0, digits: int = 4) -> str:
    if origin and abs(value) < abs(origin):
        whole, fraction = divmod(round(value, 3), 1) if origin > 0 else divmod(round(-value, 3), 1)
        return f"{'-' * (origin < 0)}{abs(origin) + int(whole)}{f'{fraction:.3f}'[1:].rstrip('0.')}"
    value = value + origin + 0.0
    return f"{value:.0f}" if 10**digits <= abs(value) < 1e15 else f"{value:.{digits}g}"


def change(before: float, after: float, origin: int = 0) -> str:
    """As "31 -> 80", with as many digits as it takes to tell the two apart."""
    for digits in (3, 4, 6, 9, 12):
        old, new = number(before, origin, digits), number(after, origin, digits)
        if old != new or before == after:
            break
    return f"{old} -> {new}"


def percent(share: float) -> str:
    """Never rounded to none or all."""
    for decimals in range(0 if share >= 0.1 else 1, 8):
        rounded = round(share * 100, decimals)
        if 0 < rounded < 100 or not 0 < share < 1:
            break
    return f"{rounded:.{decimals}f}".removesuffix(".0") + "%"


def percent_change(before: float, after: float) -> str:
    return f"{percent(before)} -> {percent(after)}"


def level(name: str, rows: int) -> str:
    """A text value, if enough rows share it that naming it gives nobody away."""
    if rows < MIN_NAMED_ROWS:
        return RARE_VALUE
    return repr(name if len(name) <= 60 else f"{name[:57]}...")


def listing(names: list[str], most: int = 5) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
