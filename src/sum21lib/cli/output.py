"""What commands print."""

import json
from collections.abc import Mapping
from typing import Any


def print_json(result: Mapping[str, Any]) -> None:
    print(json.dumps(result, default=lambda array: array.tolist(), allow_nan=False))
