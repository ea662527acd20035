"""The light and dark looks. Widgets take their colours from here, by role."""

from dataclasses import asdict, dataclass
from functools import cache
from string import Template

from PySide6.QtCore import QTemporaryDir
from PySide6.QtGui import QColor, QIcon, QPalette
from PySide6.QtWidgets import QAbstractButton, QApplication, QWidget


@dataclass(frozen=True)
class Colours:
    window: str
    card: str
    field: str
    hover: str
    line: str
    text: str
    muted: str
    faint: str
    accent: str
    accent_soft: str
    good: str
    good_soft: str
    caution: str
    caution_soft: str
    target: str
    target_soft: str
    arm: str
    primary: str = "#3563e9"
    stop: str = "#d92d33"
    white: str = "#ffffff"


LIGHT = Colours(
    window="#eef1f6",
    card="#ffffff",
    field="#f3f5f9",
    hover="#e6eaf2",
    line="#dbe0e9",
    text="#1a2233",
    muted="#5b667a",
    faint="#a3abba",
    accent="#2f5be0",
    accent_soft="#e3eaff",
    good="#12744a",
    good_soft="#dcf3e7",
    caution="#8f5500",
    caution_soft="#fdefd2",
    target="#d92d33",
    target_soft="#fde5e5",
    arm="#087b8d",
)
DARK = Colours(
    window="#11141b",
    card="#1a1f29",
    field="#232936",
    hover="#2e3647",
    line="#2d3442",
    text="#e7ebf3",
    muted="#98a3b8",
    faint="#5a6478",
    accent="#7fa1ff",
    accent_soft="#222f55",
    good="#5fd6a0",
    good_soft="#16352b",
    caution="#f2bb5c",
    caution_soft="#3b2f17",
    target="#ff6b6f",
    target_soft="#44212a",
    arm="#35cfe3",
)
CHANNELS = ("#4c7df0", "#f0923b", "#2fb380", "#b06be8", "#d4b316", "#ea68a6", "#7f8ea8", "#a9795a")

_SHEET = Template("""
QDialog { background: $window; }
QToolTip { background: $text; color: $card; border: 0; padding: 5px 7px; }
#card, QGroupBox { background: $card; border: 1px solid $line; border-radius: 10px; }
QGroupBox { padding: 28px 4px 4px 4px; font-weight: 600; }
QGroupBox::title { subcontrol-origin: padding; left: 13px; top: 10px; }
#rail { background: $card; border-right: 1px solid $line; }
#header { background: $card; border-bottom: 1px solid $line; }
QStatusBar { background: $card; border-top: 1px solid $line; }
QStatusBar::item { border: 0; }
QLabel[role=title] { font-weight: 600; font-size: 10pt; }
QLabel[role=headline] { font-weight: 600; font-size: 14pt; }
QLabel[role=muted] { color: $muted; }
QLabel[role=target] { color: $target; }
QLabel[role=arm] { color: $arm; padding-left: 6px; }
QLabel[role=figure] { color: $target; font-weight: 600; font-size: 10pt; }
QLabel[tone] { border-radius: 6px; padding: 4px 9px; background: $field; color: $muted; }
QLabel[tone=accent] { background: $accent_soft; color: $accent; }
QLabel[tone=good] { background: $good_soft; color: $good; }
QLabel[tone=caution] { background: $caution_soft; color: $caution; }
QLabel[tone=bad] { background: $target_soft; color: $target; }
#banner { background: $target_soft; border-bottom: 1px solid $line; }
#banner[tone=caution] { background: $caution_soft; }

QPushButton { background: $field; border: 1px solid $line; border-radius: 7px; padding: 6px 11px; outline: 0; }
QPushButton:hover, QToolButton:hover { background: $hover; }
QPushButton:pressed, QPushButton:checked, QToolButton:checked { background: $accent_soft; color: $accent; }
QPushButton:focus { border-color: $accent; }
QPushButton[role=primary] { background: $primary; border-color: $primary; color: $white; font-weight: 600; }
QPushButton[role=primary]:hover { background: #4a75f0; }
QPushButton[role=stop] { background: $stop; border-color: $stop; color: $white; font-weight: 700; padding: 8px 20px; }
QPushButton[role=stop]:hover { background: #ea4046; }
QPushButton[role=rig] { background: transparent; border-color: transparent; font-weight: 600; font-size: 11pt;
    padding: 4px 26px 4px 8px; }
QPushButton[role=rig]:hover { background: $hover; }
QPushButton:disabled { background: $field; border-color: $line; color: $faint; }
QPushButton[role=tool] { padding: 5px 2px; }
QPushButton[role=small] { padding: 3px 10px; }
QPushButton[menu=true] { padding-right: 24px; }
QPushButton::menu-indicator { image: url($pictures/chevron-down.png); width: 16px; height: 16px;
    subcontrol-position: right center; right: 5px; }
QPushButton[role=primary]::menu-indicator { image: url($pictures/menu-down.png); }
QToolButton { background: transparent; border: 0; border-radius: 7px; padding: 4px; }
#rail QToolButton { color: $muted; font-size: 8pt; padding: 7px 0 5px 0; border-radius: 9px; }
#rail QToolButton:checked { color: $accent; }

QLineEdit, QComboBox, QAbstractSpinBox { background: $field; border: 1px solid $line; border-radius: 7px;
    padding: 5px 8px; selection-background-color: $primary; selection-color: $white; }
QLineEdit:focus, QComboBox:focus, QAbstractSpinBox:focus { border-color: $accent; }
QLineEdit:disabled, QComboBox:disabled, QAbstractSpinBox:disabled { color: $faint; }
QComboBox { combobox-popup: 0; }
QComboBox::drop-down { border: 0; width: 24px; }
QComboBox::down-arrow { image: url($pictures/chevron-down.png); width: 16px; height: 16px; }
QComboBox QAbstractItemView { background: $card; border: 1px solid $line; border-radius: 0; }
QAbstractSpinBox::up-button, QAbstractSpinBox::down-button { border: 0; width: 20px; }
QAbstractSpinBox::up-arrow { image: url($pictures/chevron-up.png); width: 13px; height: 13px; }
QAbstractSpinBox::down-arrow { image: url($pictures/chevron-down.png); width: 13px; height: 13px; }
QCheckBox { spacing: 8px; }
QCheckBox::indicator, QAbstractItemView::indicator { width: 14px; height: 14px; border: 1px solid $faint;
    border-radius: 4px; background: $field; }
QCheckBox::indicator:checked, QAbstractItemView::indicator:checked { background: $primary; border-color: $primary;
    image: url($pictures/check-bold.png); }
QCheckBox::indicator:checked:disabled { background: $faint; border-color: $faint; }
QSlider:horizontal { min-height: 18px; }
QSlider::groove:horizontal { height: 4px; border-radius: 2px; background: $line; }
QSlider::sub-page:horizontal { border-radius: 2px; background: $primary; }
QSlider::sub-page:horizontal:disabled { background: $faint; }
QSlider::handle:horizontal { width: 12px; margin: -5px 0; border-radius: 7px; background: $white;
    border: 1px solid $faint; }
QSlider::handle:horizontal:hover, QSlider::handle:horizontal:focus { border-color: $accent; }
QSlider::handle:horizontal:disabled { background: $hover; }
QProgressBar { background: $line; border: 0; border-radius: 3px; max-height: 6px; color: transparent; }
QProgressBar::chunk { background: $primary; border-radius: 3px; }

QAbstractItemView, QScrollArea, QPlainTextEdit { background: transparent; border: 0; outline: 0; }
QDialogButtonBox { dialogbuttonbox-buttons-have-icons: 0; }
QFileDialog QAbstractItemView { background: $card; }
QScrollArea > QWidget > QWidget#clear, QScrollArea > #qt_scrollarea_viewport { background: transparent; }
QAbstractItemView::item { padding: 5px 4px; border: 0; }
QAbstractItemView::item:hover { background: $field; }
QAbstractItemView::item:selected { background: $accent_soft; color: $text; }
QHeaderView::section { background: $card; color: $muted; border: 0; border-bottom: 1px solid $line; padding: 5px 7px; }
QScrollBar { background: transparent; }
QScrollBar:vertical { width: 10px; }
QScrollBar:horizontal { height: 10px; }
QScrollBar::handle { background: $faint; border-radius: 3px; margin: 2px; min-width: 6px; min-height: 6px; }
QScrollBar::handle:vertical { min-height: 28px; }
QScrollBar::add-line, QScrollBar::sub-line { width: 0; height: 0; }
QScrollBar::add-page, QScrollBar::sub-page, QSplitter::handle { background: transparent; }
QMenu { background: $card; border: 1px solid $line; padding: 5px; }
QMenu::item { padding: 6px 18px 6px 10px; border-radius: 5px; }
QMenu::item:selected { background: $accent_soft; }
QMenu::item:disabled { color: $faint; }
QMenu::separator { height: 1px; background: $line; margin: 4px 6px; }
QTabWidget::pane { border: 0; border-top: 1px solid $line; }
QTabBar::tab { padding: 7px 12px; color: $muted; border-bottom: 2px solid transparent; }
QTabBar::tab:selected { color: $accent; border-bottom-color: $accent; }
#log { padding-left: 8px; background: $card; border-top: 1px solid $line; }
""")

colours = LIGHT


def apply(dark: bool) -> None:
    """Choose the look. Each part of the window takes it on when it is next given to `dress`."""
    global colours
    colours = DARK if dark else LIGHT
    if QApplication.style().name() != "fusion":
        QApplication.setStyle("Fusion")
    QApplication.setPalette(_palette())


def dress(part: QWidget) -> None:
    """Give a part of the window the chosen look. A widget in it that paints itself may offer `restyle()`.

    One style sheet for the whole program would restyle every hidden page too, which takes ten times as long.
    """
    if part.property("look") == colours.window:
        return
    part.setProperty("look", colours.window)
    part.setStyleSheet(_sheet(colours))
    for widget in (part, *part.findChildren(QWidget)):
        if isinstance(widget, QAbstractButton) and (name := widget.property("glyph")):
            set_icon(widget, name)
        if restyle := getattr(widget, "restyle", None):
            restyle()


def channel_colour(channel: int) -> str:
    return CHANNELS[channel % len(CHANNELS)]


def tint(name: QWidget, slider: QWidget, colour: str) -> None:
    """Give a slider and its name the colour of the curve that they stand for."""
    name.setStyleSheet(f"color: {colour}; font-weight: 600")
    slider.setStyleSheet(f"QSlider::sub-page:horizontal:enabled {{ background: {colour}; }}")


def icon(name: str, colour: str) -> QIcon:
    import qtawesome

    return qtawesome.icon(f"mdi6.{name}", color=colour)


def set_icon(button: QAbstractButton, name: str) -> None:
    """Give a button a Material Design icon that follows the theme."""
    import qtawesome

    button.setProperty("glyph", name)
    colour = colours.white if button.property("role") in ("primary", "stop") else colours.muted
    shades = dict.fromkeys(("color_on", "color_on_active"), colours.accent) | {"color_disabled": colours.faint}
    button.setIcon(qtawesome.icon(f"mdi6.{name}", color=colour, color_active=colour, **shades))


def _palette() -> QPalette:
    role = QPalette.ColorRole
    palette = QPalette(QColor(colours.field), QColor(colours.window))
    for colour, roles in (
        (colours.text, (role.WindowText, role.Text, role.ButtonText)),
        (colours.card, (role.Base,)),
        (colours.field, (role.AlternateBase,)),
        (colours.muted, (role.PlaceholderText,)),
        (colours.line, (role.Mid,)),
        (colours.primary, (role.Highlight, role.Accent)),
        (colours.white, (role.HighlightedText,)),
        (colours.accent, (role.Link,)),
    ):
        for each in roles:
            palette.setColor(each, QColor(colour))
    for each in (role.WindowText, role.Text, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, each, QColor(colours.faint))
    return palette


@cache
def _sheet(colours: Colours) -> str:
    return _SHEET.substitute(asdict(colours), pictures=_pictures().path())


@cache
def _pictures() -> QTemporaryDir:
    """A style sheet takes its arrows from files alone."""
    folder = QTemporaryDir()
    for name in ("chevron-down", "chevron-up", "menu-down", "check-bold"):
        colour = "#7f8aa0" if name.startswith("chevron") else "white"
        icon(name, colour).pixmap(32, 32).save(folder.filePath(f"{name}.png"))
    return folder
