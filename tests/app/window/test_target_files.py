"""Pictures as people save them, dropped on the canvas and pasted."""

import io

import numpy as np
import pytest
from PIL import Image, ImageDraw
from PySide6.QtCore import QMimeData, QPointF, Qt, QTimer, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QGuiApplication, QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QLabel, QMessageBox, QWidget

from shapepilot.app.window.dialogs import choose_path

HELD = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier


def drawing(side=512, ink="black", paper="white"):
    picture = Image.new("RGBA", (side, side), paper)
    points = np.array([(63.5, 24), (63, 45), (57, 64), (46, 79), (33, 88)]) * side / 128
    ImageDraw.Draw(picture).line(points.ravel().tolist(), ink, round(7 * side / 128), "curve")
    return picture


def encoded(picture, kind, **options):
    picture.save(file := io.BytesIO(), kind, **options)
    return kind, file.getvalue()


def saved_forms():
    plain, turned = drawing().convert("RGB"), Image.Exif()
    turned[0x0112] = 6
    return {
        "transparent": encoded(drawing(paper=(0, 0, 0, 0)), "png"),
        "coloured": encoded(drawing(ink="red").convert("RGB"), "bmp"),
        "turned by EXIF": encoded(plain.rotate(90), "jpeg", exif=turned),
        "16 bits": encoded(Image.fromarray(np.array(plain.convert("L"), np.uint16) * 200 + 9000), "tiff"),
        "palette": encoded(plain.convert("P"), "png"),
        "CMYK": encoded(plain.convert("CMYK"), "jpeg"),
        "large, ça va 腕": encoded(drawing(2000).convert("RGB"), "jpeg"),
    }


def drop(panel, *paths):
    data, actions = QMimeData(), Qt.DropAction.MoveAction | Qt.DropAction.CopyAction
    data.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
    shifted = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.ShiftModifier
    for event in (
        QDragEnterEvent(QPointF(9, 9), actions, data, *HELD),
        QDropEvent(QPointF(9, 9), actions, data, *shifted),
    ):
        QGuiApplication.sendEvent(panel.target.canvas, event)
        assert event.isAccepted() and event.dropAction() == Qt.DropAction.CopyAction


def paste(panel, kind, content):
    (data := QMimeData()).setData(f"image/{kind}", content)
    QGuiApplication.clipboard().setMimeData(data)
    QTest.keySequence(panel, QKeySequence.StandardKey.Paste)
    QGuiApplication.clipboard().clear()


@pytest.fixture
def read(window, panel, until):
    """Gives the centre line that the window takes from what `give` gives it."""
    window.stop()
    window.activateWindow()
    until(window.isActiveWindow)
    aiming = window.workspace.aiming

    def read(give, *arguments):
        before = aiming.target
        give(panel, *arguments)
        until(lambda: aiming.target is not before or window.messages.error.text())
        assert not (aiming.unreadable or window.messages.error.text())
        return aiming.target.discs[:, :2]

    return read


def test_every_form_of_a_drawing_is_the_same_target_dropped_or_pasted(read, tmp_path):
    drawing().save(tmp_path / "clean.png")
    clean = read(drop, tmp_path / "clean.png")
    assert np.linalg.norm(clean[-1] - (33, 88)) < 3
    for name, (kind, content) in saved_forms().items():
        (path := tmp_path / f"{name}.{kind}").write_bytes(content)
        dropped = read(drop, path)
        assert np.linalg.norm(dropped - clean, axis=1).mean() < 0.5, name
        assert np.array_equal(read(paste, kind, content), dropped), name


def test_what_cannot_be_a_target_is_explained_and_the_last_one_is_kept(window, panel, read, until):
    kept = read(paste, *encoded(drawing(), "png"))
    for content, cause in (
        (b"not a picture", "What was pasted or dropped cannot be read"),
        (encoded(drawing().resize((900, 300)), "png")[1], "900×300"),
    ):
        paste(panel, "png", content)
        until(lambda cause=cause: cause in window.messages.error.text())
    assert np.array_equal(window.workspace.aiming.target.discs[:, :2], kept)


def test_several_files_make_a_sequence_and_their_names_stay_text(window, panel, until, qtbot):
    folder, name = window.workspace.rig.targets, "<h1>a & b" + "w" * 200
    folder.mkdir()
    paths = [folder / f"{name}{number}.png" for number in range(2)]
    for path in paths:
        drawing().save(path)
    least = window.minimumSizeHint().width()
    drop(panel, *paths)
    until(lambda: panel.gallery.pictures.count() == panel.gallery.sequence.count() == 2)
    drop(panel, folder / f"{name}.png")
    until(lambda: name in window.messages.error.text())
    assert window.minimumSizeHint().width() <= least
    assert "<h1>" not in panel.gallery.pictures.item(0).toolTip()
    for widget in window.findChildren(QWidget):
        assert "<h1>" not in widget.toolTip()
        if isinstance(widget, QLabel | QAbstractButton) and "<h1>" in widget.text():
            assert widget.textFormat() == Qt.TextFormat.PlainText
    dialog, formats = choose_path(window, "Save", paths[0], print, "*", save=True), []

    def answer():
        formats.append((question := dialog.findChild(QMessageBox)).textFormat())
        question.reject()

    QTimer.singleShot(0, answer)
    dialog.accept()
    dialog.close()
    assert formats == [Qt.TextFormat.PlainText]
