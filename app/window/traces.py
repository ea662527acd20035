"""A run's error and commands over time, live or replayed."""

import numpy as np
from PySide6.QtWidgets import QLabel, QWidget

from shapepilot.app.window import theme
from shapepilot.app.window.plot import Plot, ceiling
from shapepilot.app.window.widgets import Card, label
from shapepilot.controllers.export.series import Units, with_unit


class Traces:
    """Two cards, for the page to place. `beside` takes the place of the commands' legend."""

    def __init__(self, still: bool = False, beside: QWidget | None = None) -> None:
        self._still = still
        self.errors, self.commands = Plot(lambda _: theme.colours.target), Plot(theme.channel_colour)
        self.reading = label(role="figure")
        self._legend = QLabel()
        self.error_card = Card("Otsu error (%)", self.reading).add(self.errors, grow=True)
        self.command_card = Card("Command", beside or self._legend).add(self.commands, grow=True)

    def show(
        self,
        times_s: np.ndarray,
        errors: np.ndarray,
        commands: np.ndarray,
        span_s: tuple[float, float],
        limits: tuple[float, float],
        units: Units,
    ) -> None:
        name, unit, factor = units.drive
        self.command_card.title.setText(with_unit(name, unit[:20]))
        channels = range(min(commands.shape[1], len(theme.CHANNELS)))
        self._legend.setText(" ".join(f'<b style="color: {theme.channel_colour(n)}">{n + 1}</b>' for n in channels))
        self.errors.show_curves(times_s, 100 * errors[:, None], self._still)
        self.errors.show_range(span_s, (0, ceiling(100 * errors, 2.0)))
        self.commands.show_curves(times_s, factor * commands, self._still)
        self.commands.show_range(span_s, (factor * limits[0], factor * max(limits[1], limits[0] + 1e-6)))

    def clear(self) -> None:
        self.show(np.empty(0), np.empty(0), np.empty((0, 0)), (0, 10), (0, 1), Units())
        self.read_out({})

    def read_out(self, measures: dict[str, float]) -> None:
        self.reading.setText(f"{100 * measures['otsu_error']:.2f}%" if "otsu_error" in measures else "")
