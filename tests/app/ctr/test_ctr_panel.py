import gc

import numpy as np
import pytest
import trimesh
from PySide6.QtCore import QEvent, QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QApplication

from shapepilot.app.ctr.desk import TABS
from shapepilot.app.ctr.figures import ghost_curves
from shapepilot.app.ctr.joints import JointSliders, Samples
from shapepilot.app.ctr.obstacle_tab import ObstacleTab
from shapepilot.app.ctr.path_tab import PathTab
from shapepilot.app.ctr.player import Player
from shapepilot.app.ctr.residuals import Residuals
from shapepilot.app.ctr.robot_tab import RobotTab
from shapepilot.app.ctr.solution_table import SolutionTable
from shapepilot.app.ctr.target_tab import KINDS, TargetTab
from shapepilot.app.ctr.tubes import TubeTable
from shapepilot.app.window.shell import MainWindow
from shapepilot.controllers.ctr import outputs
from shapepilot.hardware.tables import read_table, write_table
from shapepilot.models.ctr.mechanics import Mechanics
from shapepilot.models.ctr.obstacles import Sphere
from shapepilot.models.ctr.robot import Placement, load_robot
from shapepilot.models.ctr.targets import Kind

LEFT, RIGHT = Qt.MouseButton.LeftButton, Qt.MouseButton.RightButton


class User:
    """Works the panel in the real window, with the mouse and the keyboard."""

    def __init__(self, qtbot, window):
        self.bot, self.window = qtbot, window
        self.panel = window.show_page("CTR planner")
        self.until(lambda: self.panel.desk)
        self.desk, self.view, self.session = self.panel.desk, self.panel.desk.view, self.panel.desk.session
        self.wait()

    def until(self, condition):
        self.bot.waitUntil(lambda: bool(condition()), timeout=240_000)  # allows for compiling on a busy machine

    def wait(self):
        self.until(lambda: not self.desk.refresh())
        self.window.refresh()
        QApplication.processEvents()

    def tab(self, name, part):
        self.bot.mouseClick(self.desk.tabs, LEFT, pos=self.desk.tabs.tabRect(TABS.index(name)).center())
        self.wait()
        return self.desk.part(part)

    def click(self, widget, at=None):
        self.bot.mouseClick(widget, LEFT, pos=widget.rect().center() if at is None else at)
        self.wait()

    def type(self, field, text):
        field.selectAll()
        self.bot.keyClicks(field, text)
        self.bot.keyClick(field, Qt.Key.Key_Return)
        self.wait()

    def choose(self, choice, place):
        choice.activated.emit(place)
        self.wait()

    def pixel(self, point):
        return QPoint(*self.view.camera.project(np.asarray(point))[:2].round().astype(int))

    def drag(self, start, by, button=LEFT, release=True, on=None):
        on = on or self.view
        self.bot.mousePress(on, button, pos=start)
        for share in (0.25, 0.5, 0.75, 1):
            self.bot.mouseMove(on, start + by * share)
            QApplication.processEvents()
        if release:
            self.bot.mouseRelease(on, button, pos=start + by)
            self.wait()

    @property
    def target(self):
        return self.session.target.frames[0, 0, :3, 3]

    @property
    def tip(self):
        return self.session.equipment.mechanics.solve(self.view.joints).tip[0, :3, 3]

    @property
    def status(self):
        return self.view.status.text()

    @property
    def banner(self):
        self.window.refresh()
        return self.window.messages.error.text()


@pytest.fixture
def user(qtbot, qapp):
    window = MainWindow()
    window.resize(1366, 720)
    window.show()
    yield User(qtbot, window)
    window.refresh()
    log = window.messages.panel.toPlainText()
    window.close()
    window.deleteLater()
    qapp.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    gc.collect()
    assert "Traceback" not in log, log


def test_the_robot_follows_the_drag_before_the_button_is_let_go(user):
    start, before = user.pixel(user.target), user.target
    user.drag(start, QPoint(20, -12), release=False)
    user.until(lambda: np.linalg.norm(user.tip - user.target) < 0.1)
    assert (user.pixel(user.target) - start - QPoint(20, -12)).manhattanLength() <= 1
    user.bot.mouseRelease(user.view, LEFT)
    user.wait()
    assert user.status == "Reached." and user.desk.part(SolutionTable).rows.topLevelItemCount() > 10
    user.click(user.desk.undo)
    assert (user.target == before).all() and not user.desk.undo.isEnabled()


def test_the_view_orbits_pans_and_zooms_and_the_scene_stays(user):
    scene, home, corner = user.session.scene, user.view.camera, QPoint(30, 30)
    user.drag(corner, QPoint(60, 20))
    assert user.view.camera.azimuth != home.azimuth and user.view.camera.elevation > home.elevation
    before = user.pixel(user.target)
    user.drag(corner, QPoint(16, 8), RIGHT)
    under = user.pixel(user.target)
    assert under == before + QPoint(16, 8)
    buttons = Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier, Qt.ScrollPhase.NoScrollPhase
    QApplication.sendEvent(user.view, QWheelEvent(QPointF(under), QPointF(), QPoint(), QPoint(0, 360), *buttons, False))
    assert user.view.camera.zoom > 1.5 * home.zoom and (user.pixel(user.target) - under).manhattanLength() <= 2
    assert user.session.scene is scene


def test_every_kind_of_target_can_be_asked_for_and_a_pose_is_aimed_by_its_arm(user):
    tab = user.desk.part(TargetTab)
    for place, kind in reversed(list(enumerate(KINDS))):
        user.choose(tab.kind, place)
        assert user.session.target.kind == kind and user.status == "Reached."
        assert sum(fields.isVisible() for _, fields in tab.rows.values()) == kind.positions(3) + kind.rotations(3)
    user.choose(tab.kind, 1)
    before, arm = user.session.target, next(each for each in user.view.handles() if each.role == "tangent")
    user.drag(user.pixel(arm.position), QPoint(8, 0))
    mm, degrees = before.errors(user.session.target.frames)
    assert mm[0] == 0 and 5 < degrees[0] < 15


def test_a_typed_target_out_of_reach_says_by_how_much(user):
    user.type(user.desk.part(TargetTab).rows[0, False][1].fields[2], "300")
    assert user.target[2] == 300 and f"misses by {np.linalg.norm(user.tip - user.target):.2f} mm" in user.status


def test_picking_a_row_or_a_ghost_moves_the_robot_there(user):
    rows, found = user.desk.part(SolutionTable).rows, user.session.answer.choices
    user.bot.mouseClick(rows.viewport(), LEFT, pos=rows.visualItemRect(rows.topLevelItem(2)).center())
    assert (user.view.joints != found.solutions.joints[2]).any()
    user.wait()
    assert (user.view.joints == found.solutions.joints[2]).all()
    middles = ghost_curves(found)[:, 11]
    lowest = max(middles, key=lambda point: user.pixel(point).y())
    user.click(user.view, user.pixel(lowest) + QPoint(0, 2))
    assert rows.currentIndex().row() == user.session.picked != 2
    assert (user.pixel(middles[user.session.picked]) - user.pixel(lowest)).manhattanLength() < 12


def test_a_slider_drives_the_robot_within_its_limits(user):
    slider, target = user.desk.part(JointSliders).sliders[5], user.target
    user.drag(slider.rect().center(), QPoint(200, 0), on=slider)
    assert user.view.joints[5] == pytest.approx(0) and user.session.equipment.limits.contains(user.view.joints)
    assert user.status.startswith("Tip at") and (user.target == target).all()


def test_the_papers_model_can_be_picked(user):
    user.choose(user.desk.part(Samples).planner, 1)
    assert user.session.answer.paper and user.session.target.kind == Kind.TIP
    assert "samples" in user.desk.part(SolutionTable).count.text()


def test_the_robot_gives_way_to_an_obstacle_that_is_dragged_onto_it(user):
    tab = user.tab("Obstacles", ObstacleTab)
    user.click(tab.sphere)
    user.type(tab.fields["radius_mm"][1], "1")
    before, mechanics = user.session.joints, user.session.equipment.mechanics
    onto = mechanics.solve(before, points=5).backbone[0, 3]
    for field, value in zip(
        tab.fields["centre_mm"][1].fields, onto + user.view.camera.shift(np.array([0, -40])), strict=True
    ):
        user.type(field, f"{value:.2f}")
    user.drag(start := user.pixel(user.session.scene.obstacles[0].centre_mm), user.pixel(onto) - start)
    old, new = user.session.clearance.at(np.array([before, user.view.joints]))
    assert old < 0 and new >= 1 and np.linalg.norm(user.tip - user.target) < 0.1
    user.click(tab.remove)
    assert not user.session.scene.obstacles


def test_a_target_inside_an_obstacle_is_refused_and_the_scene_stays(user):
    centre = user.target + np.array([0, 0, 20])
    user.session.change(obstacles=(Sphere(name="<b>cyst", centre_mm=tuple(centre), radius_mm=6),))
    scene, field = user.session.scene, user.desk.part(TargetTab).rows[0, False][1].fields[2]
    user.type(field, f"{centre[2]:.1f}")
    assert user.session.scene is scene and 'is inside "<b>cyst"' in user.banner
    assert field.value() == pytest.approx(user.target[2], abs=0.01)
    user.session.change(obstacles=(Sphere(centre_mm=tuple(centre), radius_mm=12),))
    user.drag(start := user.pixel(user.target), user.pixel(centre) - start, release=False)
    user.until(lambda: "is inside sphere 1" in user.status)
    assert np.linalg.norm(user.target - centre) >= 12
    user.bot.mouseRelease(user.view, LEFT)


def test_a_broken_mesh_or_scene_leaves_the_scene_as_it_was(user, tmp_path):
    scene = user.session.scene
    (tmp_path / "cut.stl").write_bytes(trimesh.creation.icosphere(6).export(file_type="stl")[:-1])
    user.session.add_mesh(tmp_path / "cut.stl")
    user.wait()
    assert "cut.stl is not a whole STL file" in user.banner
    (tmp_path / "case.toml").write_text("margin = 1")
    user.session.open(tmp_path / "case.toml")
    user.wait()
    assert "no such key" in user.banner and user.session.scene is scene


def test_a_scene_with_a_mesh_is_drawn_saved_and_opened(user, tmp_path):
    empty, place = user.view.grab().toImage(), user.pixel([0, -60, 30]) + QPoint(12, 0)
    trimesh.creation.icosphere(2, 0.02).apply_translation([0, -0.06, 0.03]).export(tmp_path / "ball.stl")
    user.session.add_mesh(tmp_path / "ball.stl")
    user.wait()
    assert "metres" in user.banner and user.view.grab().toImage().pixel(place) != empty.pixel(place)
    user.session.save(tmp_path / "case" / "case.toml")
    user.click(user.tab("Obstacles", ObstacleTab).remove)
    user.session.open(tmp_path / "case" / "case.toml")
    user.wait()
    assert user.session.scene.obstacles[0].scale == 1000 and "from the nearest obstacle" in user.status


def test_waypoints_become_a_trajectory_that_plays_scrubs_and_exports(user, tmp_path):
    tab, player = user.tab("Path", PathTab), user.desk.part(Player)
    assert not player.play.isEnabled()
    for move in (QPoint(24, 0), QPoint(0, 24)):
        user.click(tab.add)
        user.drag(user.pixel(user.target), move)
    tips = user.session.scene.path.frames[:, 0, :3, 3]
    user.drag(user.pixel(tips[0]), QPoint(0, -12))
    found = user.session.trajectory
    assert user.status.startswith("Followed") and (found.targets.frames[0, 0, :3, 3] != tips[0]).any()
    user.click(player.play)
    assert np.linalg.norm(user.tip - tips[1]) < 0.1
    user.drag(QPoint(player.slider.width() - 6, player.slider.height() // 2), QPoint(-2000, 0), on=player.slider)
    assert (user.view.joints == found.joints[0]).all()
    player.write(tmp_path / "out.csv")
    user.wait()
    table = read_table(tmp_path / "out.csv")
    np.testing.assert_allclose(table.numbers(table.names[:6]), found.joints, atol=1e-6)


def test_a_loaded_path_that_cannot_be_followed_shows_where_and_why(user, tmp_path):
    write_table(tmp_path / "up.csv", ["x", "y", "z"], np.linspace([0, -60, 118], [0, -60, 218], 11))
    user.tab("Path", PathTab).open(tmp_path / "up.csv")
    user.wait()
    assert user.status.startswith(f"Waypoint {user.session.trajectory.fault.row + 1} is out of reach")


def test_tubes_are_edited_and_an_impossible_one_is_refused(user, tmp_path):
    tab, tubes, robot = user.tab("Robot", RobotTab), user.desk.part(TubeTable), user.session.scene.robot
    tubes.table.item(0, 3).setText("5")
    user.wait()
    user.click(tubes.apply)
    assert "tube 1 is too wide" in user.banner and user.session.scene.robot is robot
    user.click(tubes.revert)
    user.click(tubes.fewer)
    for place, text in ((2, "20,5"), (7, ""), (8, "")):
        tubes.table.item(0, place).setText(text)
    user.click(tubes.apply)
    tab.save_robot(tmp_path / "mine.toml")
    user.wait()
    inner, _ = load_robot(tmp_path / "mine.toml").tubes
    assert (inner.curvature_per_m, inner.rotation_limits_deg) == (20.5, None)
    assert user.tab("Target", SolutionTable).rows.columnCount() == 10 and user.status.startswith("Reached")
    user.click(user.desk.undo)
    assert user.session.scene.robot is robot and len(user.view.joints) == 6


def test_calibrating_shows_the_residuals_and_moves_to_the_trackers_frame(user, tmp_path):
    tab, robot = user.tab("Robot", RobotTab), user.session.scene.robot
    joints = robot.limits.sample(24, np.random.default_rng(0))
    tips = Mechanics(robot.model_copy(update={"base": Placement(position_mm=(100, 0, -300))})).solve(joints).tip
    noisy = tips[:, :3, 3] + np.random.default_rng(1).normal(0, 0.1, (24, 3))
    outputs.write_columns(tmp_path / "seen.csv", outputs.joint_columns(joints) | dict(zip("xyz", noisy.T, strict=True)))
    assert not tab.calibrate.button.isEnabled()
    tab.use_measurements(tmp_path / "seen.csv")
    user.wait()
    user.click(tab.calibrate.button)
    user.until(lambda: user.session.scene.robot.base or tab.calibrate.job is None)
    user.wait()
    assert tab.calibration.errors_mm.mean() < 1 and user.target[0] == pytest.approx(100, abs=2)
    assert len(user.desk.part(Residuals).plot.getPlotItem().listDataItems()) == 2


def test_training_shows_progress_and_can_be_cancelled_or_finished(user):
    tab = user.tab("Robot", RobotTab)
    user.click(tab.train.button)
    user.until(lambda: tab.train.note.text().startswith("Training"))
    user.click(tab.train.button)
    user.until(lambda: tab.train.job is None)
    assert "Cancelled" in tab.train.note.text() and user.session.scene.model is None
    user.type(tab.minutes, "0.05")
    user.click(tab.train.button)
    user.until(lambda: tab.train.job is None)
    user.wait()
    assert user.session.equipment.planner.model is user.session.scene.model is not None
