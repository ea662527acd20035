"""Asking for a file, and showing one."""

from collections.abc import Callable
from itertools import count
from pathlib import Path

from PySide6.QtCore import QEvent, QStandardPaths, Qt, QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QFileDialog, QHeaderView, QMessageBox, QToolButton, QTreeView, QWidget

from shapepilot.app.window import theme
from shapepilot.hardware.errors import RigError

_PLACES = ("HomeLocation", "DesktopLocation", "DocumentsLocation", "DownloadLocation")
_ICONS = {  # Qt's own are black, which the dark theme hides
    "backButton": "arrow-left",
    "forwardButton": "arrow-right",
    "toParentButton": "arrow-up",
    "newFolderButton": "folder-plus-outline",
    "listModeButton": "view-grid-outline",
    "detailModeButton": "view-list-outline",
}


class _FileDialog(QFileDialog):
    def tidy(self) -> None:
        places = [QStandardPaths.writableLocation(QStandardPaths.StandardLocation[name]) for name in _PLACES]
        self.setSidebarUrls([QUrl("file:"), *(QUrl.fromLocalFile(place) for place in places if Path(place).is_dir())])
        for button in self.findChildren(QToolButton):
            if icon := _ICONS.get(button.objectName()):
                theme.set_icon(button, icon)
        for listing in self.findChildren(QTreeView):
            listing.header().setStretchLastSection(False)
            listing.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
            listing.setColumnWidth(1, 90)
            listing.hideColumn(2)  # the kind
            listing.setColumnWidth(3, 150)
        theme.dress(self)
        self.resize(760, 460)

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.WindowBlocked:  # by its question about a file, which quotes the file's name
            for question in self.findChildren(QMessageBox):
                question.setTextFormat(Qt.TextFormat.PlainText)
        return super().event(event)


def choose_path(
    parent: QWidget, title: str, start: Path, then: Callable[[Path], object], kinds: str = "", save: bool = False
) -> QFileDialog:
    """Ask for a file of these `kinds`, or for a folder.

    The dialog is not modal, so that Stop stays within reach, and is not the system's own, which would swallow Esc.
    """
    dialog = _FileDialog(parent, title, str(start), kinds, options=QFileDialog.Option.DontUseNativeDialog)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    if save:
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setDefaultSuffix(start.suffix[1:])
    else:
        dialog.setFileMode(QFileDialog.FileMode.ExistingFile if kinds else QFileDialog.FileMode.Directory)
    dialog.fileSelected.connect(lambda name: then(Path(name)))
    dialog.tidy()
    dialog.show()
    return dialog


def numbered_path(folder: Path, label: str, suffix: str) -> Path:
    """A name to offer that is short enough to read under a thumbnail. The folder is made, for the dialog to show."""
    folder.mkdir(exist_ok=True)
    taken = {path.stem for path in folder.iterdir()}
    return folder / next(name + suffix for number in count(1) if (name := f"{label}-{number}") not in taken)


def open_outside(path: Path | None) -> None:
    """Show a file in the desktop's own program for it."""
    if path and not QDesktopServices.openUrl(QUrl.fromLocalFile(str(path.resolve()))):
        raise RigError(f"No program offered to show {path}: open it yourself.")
