"""A user's encoding: a function of the hand and the up card, asked once about every situation."""

import hashlib
from collections.abc import Callable
from typing import Any

import numpy as np

from sum21lib.blackjack.encodings import ENCODINGS, Encoding, Listed, hand_numbers
from sum21lib.blackjack.holdings import Holding, holdings
from sum21lib.errors import InputError
from sum21lib.games.blackjack import CARDS, HANDS
from sum21lib.support import checks, usercode

MAX_INPUTS = 512
LARGEST_INPUT = 1e6


class OwnEncoding(str):
    """The function's name, which carries all of its answers. The function is not needed again."""

    tables: Encoding
    digest: str

    def __eq__(self, other: object) -> bool:
        """A function that is edited in a notebook keeps its name, and is another encoding."""
        return (
            super().__eq__(other) is True and getattr(other, "digest", self.digest) == self.digest
        )

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = str.__hash__


def find_encoding(wanted: Any) -> str:
    """One of our names as it is, and a function or "mine.py:name" as an `OwnEncoding`."""
    if isinstance(wanted, OwnEncoding):
        return wanted
    if usercode.names_code(wanted):
        if not callable(function := usercode.load(wanted)):
            raise InputError(f"{wanted} is not a function of the hand and the up card")
        return _tabulated(wanted, function)
    if callable(wanted):
        return _tabulated(getattr(wanted, "__name__", type(wanted).__name__), wanted)
    try:
        return checks.choice("encoding", wanted, ENCODINGS)
    except InputError as error:
        raise InputError(f"{error}, or give your own as mine.py:name") from None


def tables_of(encoding: str) -> Encoding:
    return encoding.tables if isinstance(encoding, OwnEncoding) else ENCODINGS[encoding]


def _tabulated(name: str, function: Callable[..., Any]) -> OwnEncoding:
    held = holdings()
    numbers: dict[bytes, int] = {}
    row_of = np.zeros((len(held.each), len(CARDS)), np.int64)
    for holding in held.dealt:
        for up_card in CARDS:
            inputs = _ask(name, function, held.each[holding], up_card).tobytes()
            if numbers and len(inputs) != len(next(iter(numbers))):
                raise InputError(
                    f"{name} must always return as many inputs, but the number changes for the "
                    f"hand {held.each[holding]} against {up_card}"
                )
            row_of[holding, up_card - 1] = numbers.setdefault(inputs, len(numbers))
    rows = np.frombuffer(b"".join(numbers), np.float32).reshape(len(numbers), -1).copy()
    if len(rows) == 1:
        raise InputError(f"{name} returns the same inputs for every hand and up card")
    if not (abs(rows) <= LARGEST_INPUT).all():
        raise InputError(f"the inputs from {name} must be numbers within ±{LARGEST_INPUT:,.0f}")

    hands, by_hand = hand_numbers()[held.dealt], np.zeros((len(HANDS), len(CARDS)), np.int64)
    by_hand[hands] = row_of[held.dealt]
    if (by_hand[hands] == row_of[held.dealt]).all():
        listed = Listed(rows, by_hand, np.zeros((0, 0), np.int64))
    else:
        listed = Listed(rows, row_of, held.after)
    digest = hashlib.sha256(rows.tobytes() + row_of.tobytes()).hexdigest()
    if name == "<lambda>" or name in ENCODINGS:  # Results are told apart by these names.
        name = f"{name.strip('<>')}-{digest[:6]}"
    encoding = OwnEncoding(name)
    unused = np.zeros(0, np.int64)
    encoding.tables, encoding.digest = (
        Encoding(rows.shape[1], unused, unused, unused, listed),
        digest,
    )
    return encoding


def _ask(name: str, function: Callable[..., Any], hand: Holding, up_card: int) -> Any:
    try:
        answer = function(hand, up_card)
    except Exception as error:
        raise InputError(
            f"{name}(hand, up_card) failed for the hand {hand} against {up_card}: "
            f"{usercode.blamed(error)}"
        ) from error
    try:
        inputs = np.asarray(answer)
    except ValueError:  # Its parts have different lengths.
        inputs = np.zeros(0)
    if inputs.dtype.kind not in "biuf" or not 1 <= inputs.size <= MAX_INPUTS:
        raise InputError(
            f"{name} must return one list of 1 to {MAX_INPUTS} numbers, but for the hand {hand} "
            f"against {up_card} it returned {answer!r:.60}"
        )
    return inputs.astype(np.float32) + 0  # Adding turns −0 into 0.
