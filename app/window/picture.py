"""Pictures on screen."""

import cv2
import numpy as np
from PySide6.QtCore import QPointF, QRectF, QSize, QSizeF, Qt
from PySide6.QtGui import QBrush, QColor, QFontMetricsF, QImage, QPainter, QPaintEvent, QTransform
from PySide6.QtWidgets import QSizePolicy, QWidget

from shapepilot.app.window import theme

_RADIUS = 8
_SHOWN_SIDE_PX = 384


def to_image(picture: np.ndarray) -> QImage:
    """A BGR or BGRA array as an image that owns its pixels."""
    height, width, channels = picture.shape
    bgra = np.ascontiguousarray(picture) if channels == 4 else cv2.cvtColor(picture, cv2.COLOR_BGR2BGRA)
    kind = QImage.Format.Format_ARGB32 if channels == 4 else QImage.Format.Format_RGB32
    return QImage(bgra.data, width, height, 4 * width, kind).copy()


def to_array(image: QImage, keep_alpha: bool = True) -> np.ndarray:
    """BGRA or, unless `keep_alpha`, BGR if nothing is transparent."""
    image = image.convertToFormat(QImage.Format.Format_ARGB32)
    bgra = np.array(image.constBits(), np.uint8).reshape(image.height(), image.width(), 4)
    return bgra if keep_alpha or bgra[..., 3].min() < 255 else cv2.cvtColor(bgra, cv2.COLOR_BGRA2BGR)


class Picture(QWidget):
    """A picture as large as fits, with a `caption` over its foot. Without one it shows `placeholder`."""

    def __init__(self, placeholder: str = "") -> None:
        super().__init__()
        self.image = QImage()
        self.caption, self.placeholder = "", placeholder
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setMinimumSize(120, 120)

    def sizeHint(self) -> QSize:
        return self.minimumSize()

    def show_picture(self, picture: np.ndarray | None) -> None:
        if picture is not None and (zoom := _SHOWN_SIDE_PX // min(picture.shape[:2])) > 1:
            picture = cv2.resize(picture, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)  # Qt's is blockier
        self.image = QImage() if picture is None else to_image(picture)
        self.update()

    def say(self, caption: str = "", placeholder: str | None = None) -> None:
        wanted = caption, self.placeholder if placeholder is None else placeholder
        if wanted != (self.caption, self.placeholder):
            self.caption, self.placeholder = wanted
            self.update()

    def area(self) -> QRectF:
        """Where the picture lies in the widget."""
        area = QRectF(self.rect())
        if not self.image.isNull():
            size = QSizeF(self.image.size().scaled(self.size(), Qt.AspectRatioMode.KeepAspectRatio))
            area = QRectF(QPointF((self.width() - size.width()) // 2, (self.height() - size.height()) // 2), size)
        return area

    def paintEvent(self, event: QPaintEvent) -> None:
        area = self.area()
        with QPainter(self) as painter:
            painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform)
            painter.setPen(Qt.PenStyle.NoPen)
            if self.image.isNull():
                painter.setBrush(QColor(theme.colours.field))
                painter.drawRoundedRect(area, _RADIUS, _RADIUS)
                painter.setPen(QColor(theme.colours.muted))
                painter.drawText(area.adjusted(30, 0, -30, 0), _CENTRED, self.placeholder)
                return
            # A texture repeats, so it is drawn a pixel large to keep its far edge from bleeding in.
            large = area.adjusted(-1, -1, 1, 1)
            image = self._reduced(round(large.width() * self.devicePixelRatioF()))
            scale = large.width() / image.width(), large.height() / image.height()
            brush = QBrush(image)
            brush.setTransform(QTransform.fromTranslate(large.x(), large.y()).scale(*scale))
            painter.setBrush(brush)
            painter.drawRoundedRect(area, _RADIUS, _RADIUS)
            painter.save()
            self.paint_over(painter)
            painter.restore()
            if self.caption:
                self._paint_caption(painter, area)

    def paint_over(self, painter: QPainter) -> None:
        """For a subclass to draw on the picture."""

    def _reduced(self, width: int) -> QImage:
        """A brush only interpolates, which would break up the small print of a large picture."""
        if self.image.width() <= 1.25 * width:
            return self.image
        return self.image.scaledToWidth(width, Qt.TransformationMode.SmoothTransformation)

    def _paint_caption(self, painter: QPainter, area: QRectF) -> None:
        text = QFontMetricsF(self.font()).boundingRect(area.adjusted(24, 0, -24, 0), _CENTRED, self.caption)
        text.moveBottom(area.bottom() - 18)
        painter.setBrush(QColor(14, 17, 24, 205))
        painter.drawRoundedRect(text.adjusted(-12, -7, 12, 7), _RADIUS, _RADIUS)
        painter.setPen(QColor("white"))
        painter.drawText(text.adjusted(-1, 0, 1, 0), _CENTRED, self.caption)


_CENTRED = int(Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap)
