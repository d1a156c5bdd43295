"""Seeing that a command that fails, or is killed, leaves no old verdict in its --html file."""

from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Any

from typer.core import TyperGroup

DOCTYPE = "<!doctype html>"
NO_VERDICT = f"""{DOCTYPE}
<html lang="en"><meta charset="utf-8"><title>No verdict</title>
<p>No verdict. The command that writes this report is still running, or it failed: see its output.</p></html>
"""


class ClearingOldReport(TyperGroup):
    """Acts before the arguments are parsed, since a mistake in them is a failure too."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        paths = [value for flag, value in pairwise(args) if flag == "--html"]
        paths += [argument.removeprefix("--html=") for argument in args if argument.startswith("--html=")]
        for path in [] if "--help" in args else paths:
            with suppress(OSError):
                _clear(Path(path))
        return super().parse_args(ctx, args)


def _clear(path: Path) -> None:
    # Any other file was named by mistake, and holds no verdict.
    if path.is_file() and _is_page(path):
        try:
            path.write_text(NO_VERDICT, encoding="utf-8")
        except PermissionError:
            path.unlink()


def _is_page(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(100).lstrip().startswith(DOCTYPE.encode())
