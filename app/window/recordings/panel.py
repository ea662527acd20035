"""The Recordings page's list, and what can be done with a run."""

import logging
import shutil
import textwrap
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QPlainTextEdit, QProgressBar

from shapepilot.app.window.dialogs import choose_path
from shapepilot.app.window.recordings.replay import Replay
from shapepilot.app.window.runs import RunsTable, size_in_words
from shapepilot.app.window.widgets import Card, Page, button, column, label, menu_button, relabel, row, shared, wait_for
from shapepilot.app.window.workspace import Workspace
from shapepilot.controllers.jobs import Job, in_child_process
from shapepilot.hardware.recording import Recording

log = logging.getLogger(__name__)

# Each export's title in the menu, suffix, and file filter.
_EXPORTS = {
    "data": ("Tables and frames…", "", "A new folder (*)"),
    "video": ("Video with the overlay…", ".mp4", "MP4 video (*.mp4)"),
    "figure": ("Plot…", ".png", "Plots (*.png *.pdf *.svg)"),
}


class RecordingsPanel(Page):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._described: Recording | None = None
        self._doomed: list[Path] = []  # what a second press of Delete would remove
        self.exporting: Job | None = None
        self.runs = RunsTable(workspace.library, "Every run is recorded, and will be listed here.")
        self.replay = Replay()
        self.disk, self.note = label(role="muted"), label(role="muted", wrap=True)
        self.details = QPlainTextEdit(readOnly=True)
        self.details.document().setDocumentMargin(0)
        self._bar = QProgressBar(maximum=1000)
        exports = {title: partial(self._ask_where, kind) for kind, (title, _, _) in _EXPORTS.items()}
        self._export = menu_button("Export", "export-variant", exports, "primary")
        self.cancel = button("Cancel", "close", self._cancel)
        self.delete = button("Delete", "trash-can-outline", self._delete)
        listing = Card("Runs", self.disk).add(self.runs, grow=True)
        listing.add(self.note, self._bar, row(self._export, self.cancel, self.delete))
        traces = self.replay.traces
        details = Card("Details").add(self.details, grow=True)
        right = shared(column(), (traces.error_card, 1), (traces.command_card, 1), (details, 1))
        self.details.setMinimumHeight(90)
        self.lay_out((listing, 32), (self.replay, 42), (right, 26))

    def refresh(self) -> None:
        if self.runs.refresh():
            used, free = self._workspace.library.size_bytes, shutil.disk_usage(self._workspace.rig.folder).free
            self.disk.setText(f"{size_in_words(used)} used · {size_in_words(free)} free")
        runs = self.runs.selected()
        selected = [run.path for run in runs]
        self.replay.open(runs[0] if len(runs) == 1 else None)
        self.replay.refresh()
        if self.replay.run is not self._described:
            self._described = self.replay.run
            self.details.setPlainText(_describe(self._described) if self._described else "")
        if self._doomed and self._doomed != selected:
            self._cancel()
        self._follow_export()
        relabel(self.delete, "Delete for good" if self._doomed else "Delete", "trash-can-outline")
        wait_for(self.delete, self._undeletable(selected))
        wait_for(self._export, "" if self.replay.run else "Select one run.")
        self.cancel.setVisible(bool(self._doomed or self.exporting))
        self._export.setVisible(not self._doomed and not self.exporting)
        self._bar.setVisible(bool(self.exporting))
        self.note.setVisible(bool(self.note.text()))

    def export(self, kind: str, recording: Path, out: Path) -> None:
        work = in_child_process(f"shapepilot.controllers.export.{kind}:export_{kind}", recording, out)
        self.exporting = self._workspace.background(work, chore="Exporting")
        self.note.setText("Exporting…")

    def _follow_export(self) -> None:
        if not (job := self.exporting):
            return
        fraction = job.reports[-1][0] if job.reports else 0.0
        self._bar.setValue(round(1000 * fraction))
        self.note.setText("Exporting" + job.time_left(fraction))
        if job.ended.is_set():
            self.exporting = None
            self.note.setText(job.problem or f"Exported as {job.result.name}.")
            log.info("%s", job.problem or f"Exported {job.result}.")

    def _ask_where(self, kind: str) -> None:
        if run := self.replay.run:
            _, suffix, kinds = _EXPORTS[kind]
            start = self._workspace.rig.folder / (run.path.stem.replace(".", "-") + suffix)
            choose_path(self, "Export as", start, lambda out: self.export(kind, run.path, out), kinds, save=True)

    def _undeletable(self, selected: list[Path]) -> str:
        if self._workspace.chores:
            return "Training or an export is reading the recordings: let it finish."
        if self._workspace.pilot.running and any(run.outcome is None for run in self.runs.selected()):
            return "This run may still be being recorded: end it first."
        return "" if selected else "Select the runs to delete."

    def _delete(self) -> None:
        """Asks in place, since a modal box would put Stop out of reach."""
        if doomed := self._doomed:
            self._cancel()
            self.replay.open(None)
            self.runs.clearSelection()
            self._workspace.library.delete(doomed)
            log.info("Deleted %s.", textwrap.shorten(", ".join(path.name for path in doomed), 1000, placeholder=" …"))
        else:
            self._doomed = [run.path for run in self.runs.selected()]
            count = len(self._doomed)
            self.note.setText(f"Delete {'this run' if count == 1 else f'these {count} runs'}? It cannot be undone.")

    def _cancel(self) -> None:
        self._doomed = []
        self.note.clear()
        if self.exporting:
            self.exporting.stop.set()


def _describe(run: Recording) -> str:
    details = run.details
    lines = [f"{len(run):,} ticks" + (", simulated" if details.get("simulated") else "")]
    lines += [f"{key.title()}: {details[key]}" for key in ("method", "model") if details.get(key)]
    lines += [f"{event.time_s:.1f} s: {event.text}" for event in run.events[:200]]
    if run.outcome is None:
        lines.append("The file has no end: the run is still going, or the program was killed.")
    return "\n".join([*lines, run.path.name])
