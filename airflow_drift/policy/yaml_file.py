"""The settings in a policy file."""

from pathlib import Path
from typing import Any

import yaml

from airflow_drift.errors import PolicyError

MAX_FILE_BYTES = 1_000_000
_BLANK = " \t\r\n\f\0\xa0\ufeff".encode() + b"\xff\xfe"
"""The bytes of blank space and byte-order marks, in UTF-8 or UTF-16."""


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise PolicyError(f"{path} is over {MAX_FILE_BYTES:,} bytes, the limit for a policy file.")
        if not path.read_bytes().strip(_BLANK):
            # It may be a failed copy, and the defaults may be laxer than what it held.
            raise PolicyError(f"{path} is empty. Restore it, or name no policy to get the defaults.")
        with path.open("rb") as file:
            settings = yaml.load(file, _TextLoader)
    except RecursionError:
        raise PolicyError(
            f"{path} is nested too deeply to be a policy. Check its brackets and indents."
        ) from None
    except OSError as error:
        raise PolicyError(f"Cannot read the policy file {path}: {error.strerror}. Check the path.") from None
    except yaml.reader.ReaderError as error:
        raise PolicyError(f"{path} is not text at byte {error.position}. Save it as UTF-8.") from None
    except yaml.YAMLError as error:
        raise PolicyError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
    if not isinstance(settings, dict | None):
        raise PolicyError(f"{path} must hold `key: value` lines, such as `target: churned`.")
    return settings or {}


class _TextLoader(yaml.BaseLoader):
    """Keeps every scalar as text, for the schema to convert: YAML would make `no` false and `010` eight."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        lines: dict[str, int] = {}
        for key_node, value_node in node.value:
            key, line = self.construct_scalar(key_node), key_node.start_mark.line + 1
            if key in lines:
                raise yaml.YAMLError(f"line {line} repeats the key {key!r} of line {lines[key]}. Keep one.")
            lines[key] = line
            value = self.construct_object(value_node, deep=True)
            if key == "<<" and isinstance(value, dict):
                merged = value
            else:
                own[key] = None if value in ("", "~", "null") and value_node.style is None else value
        return merged | own
