"""Read users' small text and YAML files, within limits."""

from pathlib import Path
from typing import Any

import yaml

from sum21lib.errors import InputError

LARGEST_YAML = 100_000


def read_bytes(path: Path, limit: int) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    if len(data) > limit:
        raise InputError(f"{path} is larger than the limit of {limit:,} bytes")
    return data


def read_text(path: Path, limit: int) -> str:
    try:
        return read_bytes(path, limit).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text: save it again as UTF-8") from None


def read_yaml(path: Path) -> dict[str, Any]:
    """`name: value` lines. Names come back in snake case, and every value as the text typed.

    YAML's own types would turn the range 1:10 into 70, and the course code 0750 into 488.
    """
    try:
        content = yaml.load(read_bytes(path, LARGEST_YAML), _TextLoader)
    except (yaml.YAMLError, RecursionError) as error:
        reason = " ".join(str(error).replace('in "<byte string>", ', "at ").split())
        raise InputError(f"{path} is not valid YAML: {reason}") from None
    if not isinstance(content, dict):
        raise InputError(f"{path} must hold lines of the form name: value")
    return content


class _TextLoader(yaml.BaseLoader):
    def compose_node(self, parent: Any, index: Any) -> Any:
        if self.check_event(yaml.AliasEvent):  # A few nested aliases can fill any memory.
            raise yaml.YAMLError("aliases (*name) are not supported; quote the value")
        return super().compose_node(parent, index)

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        mapping = {}
        for key, value in node.value:
            name = str(key.value).strip().lower().replace("-", "_").replace(" ", "_")
            if name in mapping:
                raise yaml.YAMLError(f"{name} is given twice")
            mapping[name] = self.construct_object(value, deep)
        return mapping
