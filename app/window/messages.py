"""What the program has to say: the latest error or warning as a banner, and everything in the log panel."""

import logging
from collections import deque

from PySide6.QtGui import QFontDatabase
from PySide6.QtWidgets import QFrame, QPlainTextEdit

from shapepilot.app.window.widgets import label, row, tone_as, tool

MAX_LINES = 2000


class Messages(logging.Handler):
    """Takes the package's log from any thread, and shows it when the window calls `refresh`."""

    def __init__(self) -> None:
        super().__init__(logging.INFO)
        self.setFormatter(logging.Formatter("%(asctime)s  %(message)s", "%H:%M:%S"))
        self._waiting: deque[logging.LogRecord] = deque(maxlen=MAX_LINES)
        self.panel = QPlainTextEdit(readOnly=True, maximumBlockCount=MAX_LINES)
        self.panel.setObjectName("log")
        self.panel.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        self.panel.setFixedHeight(96)
        self.error = label(wrap=True)
        self.failed = False  # the banner shows an error, and not just a warning
        self.banner = QFrame()
        self.banner.setObjectName("banner")
        layout = row(self.error, tool("close", "Dismiss", self.dismiss))
        layout.setContentsMargins(16, 4, 10, 4)
        self.banner.setLayout(layout)
        self.banner.hide()
        logging.getLogger("shapepilot").setLevel(logging.INFO)
        logging.getLogger("shapepilot").addHandler(self)

    def emit(self, record: logging.LogRecord) -> None:
        self._waiting.append(record)

    def refresh(self) -> None:
        while self._waiting:
            record = self._waiting.popleft()
            self.panel.appendPlainText(self.format(record))
            if record.levelno >= logging.WARNING:
                self.error.setText(record.getMessage()[:600])
                self.failed = record.levelno >= logging.ERROR
                tone_as(self.banner, "bad" if self.failed else "caution")
                self.banner.show()

    def unseen(self) -> str:
        """The errors and warnings that came too late to be shown."""
        return "\n".join(record.getMessage() for record in self._waiting.copy() if record.levelno >= logging.WARNING)

    def dismiss(self) -> None:
        self.failed = False
        self.error.clear()
        self.banner.hide()

    def close(self) -> None:
        logging.getLogger("shapepilot").removeHandler(self)
        super().close()
