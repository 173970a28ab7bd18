"""What our widgets share: controls made from settings, above a result that follows them."""

import asyncio
import re
import signal
import threading
import time
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from typing import Any, NamedTuple

import ipywidgets as ui

from sum21lib.control.methods import Method
from sum21lib.control.settings import Settings
from sum21lib.errors import Sum21Error
from sum21lib.support.reading import spelt, typed
from sum21lib.support.settings import declared

AUTO = "auto"
"""What a control shows for None."""
NOTCHES = 20
"""Of a slider from 0 to 1."""
QUEUED_WITHIN = 0.2
"""In seconds. A change that comes so soon after a run was made while that run held the kernel."""


class Entry(NamedTuple):
    """What a control is made from."""

    label: str
    value: Any
    help: str = ""
    options: Any = None
    """For a menu: its values, or (label, value) pairs."""
    lowest: float | None = None
    """For a slider, which runs from there to 1."""
    default: Any = None
    """What an empty box stands for."""


def entries_of(cls: Any, values: Mapping[str, Any]) -> dict[str, Entry]:
    """One for each `setting` of a class or an instance. Its check tells what it may be."""
    entries = {}
    for name, each in declared(cls).items():
        limits = getattr(each.metadata["check"], "keywords", {})
        options = limits.get("options")
        if options and each.default is None:
            options = [AUTO, *options]
        lowest = None
        if (limits.get("low"), limits.get("high")) == (0, 1):
            lowest = 1 / NOTCHES if limits.get("above_low") else 0
        label, default = each.metadata["label"] or name, getattr(cls, name)
        value = values.get(name, default)
        entries[name] = Entry(label, value, each.metadata["help"], options, lowest, default)
    return entries


def method_entries(methods: Sequence[Method], values: Mapping[str, Any]) -> dict[str, Entry]:
    """The usual settings, then those that only a user's method has. The first's defaults win."""
    own = {name: value for each in methods[::-1] for name, value in each.parameters.items()}
    usual = {name: own[name] for name in ("lam", "n", "traces") if name in own}
    entries = entries_of(Settings, usual | dict(values))
    entries |= {name: entries[name]._replace(default=usual[name]) for name in usual}
    return entries | {
        name: Entry(name, values.get(name, default), default=default)
        for name, default in own.items()
        if name not in entries and isinstance(default, int | float | str)
    }


class Panel(ui.VBox):
    """Controls above a result. While it has no result for what they say, it shows none."""

    working = "Working…"

    def __init__(self, entries: Mapping[str, Entry], *result: Any, buttons: Any = ()) -> None:
        self.controls = {name: _control(entry) for name, entry in entries.items()}
        self._defaults = {name: entry.default for name, entry in entries.items()}
        self._ended, self._stopped = -QUEUED_WITHIN, False
        self._waiting: asyncio.TimerHandle | None = None
        self.labels = {name: entry.label for name, entry in entries.items()}
        self.status, self.result = ui.HTML(), ui.VBox(result)
        self.again = ui.Button(description="Start again", layout={"display": "none"})
        self.again.on_click(self.refresh)
        controls = wrapped(*self.controls.values(), *buttons, self.again)
        super().__init__([controls, self.status, self.result])
        for control in self.controls.values():
            control.observe(self._changed, "value")

    @property
    def chosen(self) -> dict[str, Any]:
        """The values of the controls on show. An empty box gives its default."""
        shown = {n: c.value for n, c in self.controls.items() if c.layout.display != "none"}
        return {
            name: self._defaults[name] if value in ("", AUTO) else typed(value)
            for name, value in shown.items()
        }

    def work(self) -> None:
        """Fill `result` and `status`."""
        raise NotImplementedError

    def refresh(self, event: Any = None) -> None:
        self._clear()
        self._stopped = False
        try:
            self.work()
        except KeyboardInterrupt:
            self._stopped = True
            self._alert("Stopped. Change a setting, or press Start again.")
            self.again.layout.display = None
        except Sum21Error as error:
            self._alert(f"Refused: {self._as_on_screen(str(error))}")
        except Exception as error:  # Jupyter would only log it.
            self._alert(f"Failed: {error!r}")
            raise
        else:
            self.result.layout.visibility = None
        finally:
            self._ended = time.monotonic()

    def _changed(self, change: Any) -> None:
        """Changes that waited for a run arrive in a burst, and only the last is worth a run."""
        is_queued = time.monotonic() - self._ended < QUEUED_WITHIN
        if not (is_queued or self._waiting) or not (loop := _kernels_loop()):
            self.refresh()
        elif self._stopped and is_queued:
            self._ended = time.monotonic()  # It was made before the stop, which holds for it too.
        else:
            self._clear()
            self._waiting = loop.call_later(QUEUED_WITHIN, self._refresh_later)

    def _refresh_later(self) -> None:
        """Between messages the kernel ignores its stop button, so this listens for it."""
        if threading.current_thread() is not threading.main_thread():
            return self.refresh()
        ignore = signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            self.refresh()
        finally:
            signal.signal(signal.SIGINT, ignore)

    def _clear(self) -> None:
        if self._waiting:
            self._waiting.cancel()
        self._waiting = None
        self.result.layout.visibility, self.again.layout.display = "hidden", "none"
        self.status.value = f"<b>{self.working}</b>"

    def _as_on_screen(self, message: str) -> str:
        """A check's message opens with the name in code, and a divergence's ends with two."""
        names = "|".join(map(re.escape, self.labels))
        where = rf"(?:^|(?<=lower )|(?<=alpha or ))({names})\b"
        return re.sub(where, lambda found: self.labels[found[1]], message)

    def _alert(self, message: str) -> None:
        style = "color: #D55E00; white-space: pre-wrap"
        self.status.value = f"<b role='alert' style='{style}'>{escape(message)}</b>"


def paragraph(html: str) -> str:
    return f"<div style='line-height: 1.45; margin: 0.3em 0; max-width: 60em'>{html}</div>"


def folded(title: str, html: str) -> str:
    return f"<details><summary>{title}</summary>{paragraph(html)}</details>"


def html_table(titles: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    """It wraps to fit a narrow window, and scrolls rather than lose a column."""
    look = "padding: 0.25em 0.45em; border-top: 1px solid #BBB; line-height: 1.35; text-align: left"
    lines = [
        "".join(f"<{tag} style='{look}; vertical-align: top'>{cell}</{tag}>" for cell in row)
        for tag, row in [("th", titles), *(("td", row) for row in rows)]
    ]
    table = f"<table style='border-collapse: collapse'><tr>{'</tr><tr>'.join(lines)}</tr></table>"
    return f"<div style='display: grid'><div style='overflow-x: auto'>{table}</div></div>"


def _control(entry: Entry) -> Any:
    look: dict[str, Any] = {
        "description": entry.label,
        "style": {"description_width": "initial" if len(entry.label) > 8 else "64px"},
        "layout": {"width": "224px"},
    }
    if entry.options:
        return ui.Dropdown(options=list(entry.options), value=entry.value or AUTO, **look)
    if isinstance(entry.default, bool):
        return ui.Checkbox(bool(entry.value), indent=False, **look)
    look["continuous_update"] = False
    notches = [notch / NOTCHES for notch in range(NOTCHES + 1)]
    if entry.lowest is not None and entry.value in notches and entry.value >= entry.lowest:
        look["style"] = {"description_width": "1.5em"}
        return ui.FloatSlider(entry.value, min=entry.lowest, max=1, step=1 / NOTCHES, **look)
    # A browser's own number box would read 1/4 as 14.
    hint = AUTO if entry.default is None else spelt(entry.default)
    return ui.Text("" if entry.value is None else spelt(entry.value), placeholder=hint, **look)


def _kernels_loop() -> asyncio.AbstractEventLoop | None:
    try:
        return asyncio.get_running_loop()
    except RuntimeError:  # A script has none, and no changes wait for it.
        return None


def wrapped(*children: Any) -> Any:
    return ui.Box(children, layout={"flex_flow": "row wrap", "align_items": "flex-start"})
