"""Keep the start and the end of long printed output."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby

from sum21lib.report.faults import note
from sum21lib.report.fragments import Fragment

LONGEST_OUTPUT = 250
KEPT_AT_EACH_END = 40
"""Both count lines on the page."""
PRINTED = ("output", "stderr", "error")
LINE_ON_PAGE = re.compile(r"(?:.(?:\x1b\[[\d;]*m)*){1,100}\n?|\n")


def shortened(fragments: Iterable[Fragment]) -> Iterator[Fragment]:
    """What a cell prints with no picture or table in between counts as one output."""
    for (origin, kind), group in groupby(fragments, lambda each: (each.origin, each.kind)):
        outputs = list(group)
        text = "\n".join(each.text.strip("\n") for each in outputs if kind in PRINTED)
        starts = [line.start() for line in LINE_ON_PAGE.finditer(text)]
        if len(starts) <= LONGEST_OUTPUT:
            yield from outputs
            continue
        head, tail = starts[KEPT_AT_EACH_END], starts[-KEPT_AT_EACH_END]
        # A line is cut in two only if it fills a whole end.
        head = text.rfind("\n", 0, head) + 1 or head
        tail = text.find("\n", tail - 1) + 1 or tail
        lines = text.count("\n", head, tail)
        amount = f"{lines:,} lines" if lines > 2 else f"{tail - head:,} characters"
        note(origin, f"{amount} of output are left out; --full-output prints them")
        yield replace(outputs[0], text=text[:head])
        yield Fragment(origin, "markdown", f"*[… {amount} left out …]*")
        yield replace(outputs[0], text=text[tail:])
