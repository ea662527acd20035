"""The steps that choose the picture: the camera, its crop and its scale."""

from pathlib import Path

from PySide6.QtWidgets import QCheckBox, QGridLayout

from shapepilot.app.setup.pictures import CameraPicture, CropPicture, RulerPicture
from shapepilot.app.setup.step import Step
from shapepilot.app.window.dialogs import choose_path
from shapepilot.app.window.inputs import Number, Picker
from shapepilot.app.window.widgets import button, form, label, row
from shapepilot.controllers.setup.draft import Draft
from shapepilot.controllers.setup.workbench import Workbench
from shapepilot.hardware.cameras import is_video_file, lasting_source, list_cameras
from shapepilot.hardware.settings import Camera

SIZES = ([640, 480], [800, 600], [1280, 720], [1920, 1080])
MIN_RULER_PX = 5


class CameraStep(Step):
    name, icon = "Camera", "webcam"

    def __init__(self, draft: Draft, bench: Workbench) -> None:
        super().__init__(draft, bench)
        self.tiles: dict[Camera, CameraPicture] = {}
        self._grid = QGridLayout()
        self._none = CameraPicture()
        self._none.show_frame("No camera is connected. Plug one in and press Look again, or use a video file.")
        self._grid.addWidget(self._none, 0, 0)
        self.sizes = Picker()
        self.sizes.activated.connect(lambda: self.choose(draft.get("camera", "source"), self.sizes.currentData()))
        self.lock = QCheckBox("Lock the exposure, where the camera allows")
        self.lock.clicked.connect(lambda on: draft.set("camera", "lock_exposure", None if on else False))
        self.lay_out(
            self._grid,
            "Pick the camera",
            "Click the picture that shows the arm. Fix the camera firmly: if it is moved, the arm must babble and "
            "train again. A small picture is enough, and often comes sooner.",
            form({"Picture size": self.sizes}),
            self.lock,
            row(button("Look again", "refresh", self.enter), button("Use a video…", "filmstrip", self._ask_for_video)),
        )

    def is_done(self) -> bool:
        return self.draft.camera() is not None

    def choose(self, source: int | str, size: list[int] | None = None) -> None:
        self.draft.set_camera(source, size)
        self.enter()

    def enter(self) -> None:
        chosen = self.previewed()
        offered: dict[Camera, str] = {}
        for each in list_cameras():
            source = lasting_source(each.index)
            is_chosen = chosen and chosen.source in (source, each.index, each.name)
            offered[chosen if chosen and is_chosen else Camera(source=source, lock_exposure=False)] = each.name
        if chosen:
            offered.setdefault(chosen, Path(str(chosen.source)).name)
        self._show_tiles(offered, chosen)
        self._show_sizes(chosen)
        self.lock.setChecked(self.draft.get("camera", "lock_exposure", True))
        self.bench.preview(sorted(offered, key=lambda camera: camera != chosen))

    def refresh(self) -> None:
        for camera, tile in self.tiles.items():
            tile.show_frame(self.bench.picture(camera))

    def _show_tiles(self, offered: dict[Camera, str], chosen: Camera | None) -> None:
        for tile in self.tiles.values():
            tile.hide()
            tile.deleteLater()
        self.tiles = {camera: CameraPicture() for camera in offered}
        self._none.setVisible(not offered)
        for place, (camera, tile) in enumerate(self.tiles.items()):
            tile.say(offered[camera])
            tile.mark_chosen(camera == chosen)
            if camera != chosen:
                tile.clicked.connect(lambda source=camera.source: self.choose(source))
            self._grid.addWidget(tile, *divmod(place, 2))

    def _show_sizes(self, chosen: Camera | None) -> None:
        current = self.draft.get("camera", "size")
        sizes = sorted([*SIZES, current] if current and current not in SIZES else SIZES)
        self.sizes.clear()
        self.sizes.addItem("The camera's own", None)
        for size in sizes:
            self.sizes.addItem(f"{size[0]} × {size[1]}", size)
        self.sizes.setCurrentIndex(sizes.index(current) + 1 if current else 0)
        self.sizes.setEnabled(chosen is not None and not is_video_file(chosen.source, self.draft.folder))

    def _ask_for_video(self) -> None:
        kinds = "Videos (*.mp4 *.avi *.mov *.mkv);;All files (*)"
        choose_path(self, "Use a video as the camera", self.draft.folder, lambda path: self.choose(str(path)), kinds)


class CropStep(Step):
    name, icon = "Crop", "crop"

    def __init__(self, draft: Draft, bench: Workbench) -> None:
        super().__init__(draft, bench)
        self.picture, self._result = CropPicture(), CameraPicture()
        self._result.setMinimumHeight(220)
        self.picture.cropped.connect(self._crop)
        self._trained = label("This rig has a model. With another crop or turn, it must babble and train again.")
        self._trained.setWordWrap(True)
        self._trained.setProperty("tone", "caution")
        self.lay_out(
            self.picture,
            "Drag the crop",
            "Drag a box round everywhere that the arm can reach, with its base inside, and little else. "
            "Below is all that the controller will see.",
            self._result,
            row(
                button("Turn", "rotate-right", self._turn),
                button("Whole picture", "fullscreen", lambda: self._crop(None)),
            ),
            self._trained,
        )

    def is_done(self) -> bool:
        return self.draft.get("view", "crop") is not None

    def enter(self) -> None:
        super().enter()
        self.picture.crop = self.draft.get("view", "crop")
        self._trained.setVisible(any((self.draft.folder / "models").glob("*")))

    def refresh(self) -> None:
        self.picture.show_frame(self.frame())
        self._result.show_frame(self.view())

    def _crop(self, crop: list[int] | None) -> None:
        if not self.picture.image.isNull():
            self.draft.set_crop(crop, self.picture.frame_size)
            self.picture.crop = crop
            self.picture.update()

    def _turn(self) -> None:
        self.draft.set("view", "rotation", (self.draft.get("view", "rotation", 0) + 90) % 360 or None)


class ScalesStep(Step):
    name, icon = "Scales", "ruler"

    def __init__(self, draft: Draft, bench: Workbench) -> None:
        super().__init__(draft, bench)
        self.picture = RulerPicture()
        self.kpa, self.mm = Number(0, 0, 1e5, decimals=2), Number(0, 0, 1e4, " mm a pixel", 4)
        for field, key in ((self.kpa, "kpa_per_unit"), (self.mm, "mm_per_px")):
            field.setSpecialValueText("Not given")
            field.valueChanged.connect(lambda value, key=key: draft.set("scales", key, value or None))
        self.length = Number(100, 0.1, 1e5, " mm", 1)
        self.length.valueChanged.connect(self._measure)
        self.picture.measured.connect(self._measure)
        self.lay_out(
            self.picture,
            "Give the scales",
            "These put kPa and mm on plots and exports, and may be left out. A regulator of 500 kPa at 10 V gives "
            "50 kPa a volt. For the picture's scale, drag along something of known length beside the arm.",
            form({"Pressure": self.kpa, "Dragged line": self.length, "Picture": self.mm}),
        )

    def is_done(self) -> bool:
        return bool(self.draft.get("scales", "kpa_per_unit") or self.draft.get("scales", "mm_per_px"))

    def enter(self) -> None:
        super().enter()
        self.kpa.setSuffix(f" kPa per {self.draft.get('actuators', 'unit') or 'unit'}")
        for field, key in ((self.kpa, "kpa_per_unit"), (self.mm, "mm_per_px")):
            field.show_value(self.draft.get("scales", key, 0))

    def refresh(self) -> None:
        self.picture.show_frame(self.view())

    def _measure(self) -> None:
        if self.picture.line.length() >= MIN_RULER_PX:
            self.mm.setValue(self.length.value() / self.picture.line.length())
