import shutil
from pathlib import Path

import numpy as np
import pytest
import trimesh

from shapepilot.controllers.ctr.choices import Rank
from shapepilot.controllers.ctr.scene import Scene
from shapepilot.controllers.ctr.scene_file import load_scene, save_scene
from shapepilot.controllers.ctr.shipped import benchmark_robot, shipped_model
from shapepilot.models.ctr.clearance import Clearance
from shapepilot.models.ctr.mechanics import Mechanics
from shapepilot.models.ctr.obstacles import Capsule, Mesh, Sphere
from shapepilot.models.ctr.robot import Placement
from shapepilot.models.ctr.surface import read_surface
from shapepilot.models.ctr.targets import Kind, Targets
from shapepilot.models.errors import DataError

MECHANICS = Mechanics(benchmark_robot())
JOINTS = MECHANICS.limits.sample(3, np.random.default_rng(0))


@pytest.fixture
def obstacles(tmp_path):
    trimesh.creation.box((10, 20, 30)).export(tmp_path / "box.stl")
    box = Mesh(file="box.stl", surface=read_surface(tmp_path / "box.stl"), position_mm=(20, -20, 80), scale=0.5)
    return (
        Sphere(name='a "cyst"\n<b>é', centre_mm=(1, 2, 3), radius_mm=300, inside=True),
        Capsule(from_mm=(40, 0, 0), to_mm=(40, 5, 90), radius_mm=2),
        box,
    )


@pytest.mark.parametrize("kind", list(Kind))
def test_a_scene_comes_back_whole_from_a_moved_folder(tmp_path, obstacles, kind):
    targets = Targets(kind, MECHANICS.solve(JOINTS).frames)
    robot = benchmark_robot().model_copy(update={"name": "mine"})
    scene = Scene(robot, shipped_model(), obstacles, 2.5, Rank.CLEARANCE, JOINTS[0], targets[0], targets, 0.5)
    (tmp_path / "box.stl").unlink()
    save_scene(scene, tmp_path / "here" / "case.toml")
    shutil.move(tmp_path / "here", tmp_path / "there")
    back = load_scene(tmp_path / "there" / "case.toml")
    assert (back.robot, back.margin_mm, back.rank, back.step_mm) == (robot, 2.5, Rank.CLEARANCE, 0.5)
    assert back.obstacles[:2] == obstacles[:2] and back.model.record == shipped_model().record
    assert (Clearance(MECHANICS, back.obstacles).at(JOINTS) == Clearance(MECHANICS, obstacles).at(JOINTS)).all()
    assert back.target.kind == back.path.kind == kind and (back.joints == JOINTS[0]).all()
    assert np.max([back.path.errors(targets.frames), back.target.errors(targets.frames[[0, 0, 0]])]) < 1e-6


def test_a_mesh_beside_the_scene_is_not_copied_unless_it_has_changed(tmp_path, obstacles):
    save_scene(Scene(obstacles=obstacles), tmp_path / "case.toml")
    assert not (tmp_path / "case.files").exists()
    (tmp_path / "box.stl").write_bytes(b"something else")
    for _ in range(2):
        save_scene(Scene(obstacles=obstacles), tmp_path / "case.toml")
    assert len(list((tmp_path / "case.files").iterdir())) == 1
    assert (tmp_path / "box.stl").read_bytes() == b"something else"


def test_a_scene_of_format_1_still_opens():
    scene = load_scene(Path(__file__).parent / "format1" / "scene.toml")
    assert [each.shape for each in scene.obstacles] == ["sphere", "capsule", "mesh"]
    assert (scene.target.kind, len(scene.path), scene.step_mm, scene.rank) == (Kind.TIP, 2, 1.0, Rank.CLEARANCE)
    room = [Clearance(Mechanics(scene.robot), [each]).at(scene.joints[None])[0] for each in scene.obstacles]
    np.testing.assert_allclose(room, [16.44, 19.53, 8.06], atol=0.02)


def test_obstacles_keep_their_place_by_the_robot_when_it_gains_a_tracker(obstacles):
    base = Placement(position_mm=(5, 60, -300), quaternion=(0.5, 0.5, -0.5, 0.5))
    scene = Scene(obstacles=obstacles, target=Targets(Kind.TIP, MECHANICS.solve(JOINTS[0]).frames))
    moved = scene.refitted(scene.robot.model_copy(update={"base": base}))
    tracked = Mechanics(moved.robot)
    room = Clearance(MECHANICS, obstacles).at(JOINTS)
    np.testing.assert_allclose(Clearance(tracked, moved.obstacles).at(JOINTS), room, atol=1e-6)
    assert np.max(moved.target.errors(tracked.solve(JOINTS[0]).frames)) < 1e-6


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("format = 2", "format 2"),
        ("margin = 2", "at margin: there is no such key"),
        ("margin_mm = -1", "at margin_mm"),
        ("margin_mm = nan", "at margin_mm"),
        ("[[", "not TOML"),
        ("joints = [0, 0]", "The joints in case.toml"),
        ("[[tubes]]", "is a robot file"),
        ('[[obstacles]]\nshape = "cube"', "Obstacle 1 of case.toml.*must be"),
        ('[[obstacles]]\nshape = "sphere"\ncentre_mm = [0, 0, 0]\nradius = 1', "at radius: there is no such key"),
        ('[[obstacles]]\nshape = "sphere"\ncentre_mm = [0, 0, 0]\nradius_mm = 0', "at radius_mm"),
        ('[[obstacles]]\nshape = "mesh"', "at file: this is missing"),
        ('[[obstacles]]\nshape = "mesh"\nfile = "gone.stl"', "needs the file gone.stl"),
        ('[[obstacles]]\nshape = "mesh"\nfile = "metres.stl"', "scale = 1000"),
        ('[target]\nkind = "tip"\nvalues = [1, 2, 3]', "The target in case.toml has 3 numbers"),
        (
            '[path]\nkind = "tip"\nwaypoints = [[1, 2, 3, 1, 0, 0, 0], [1, 2, 3, 2, 0, 0, 0]]',
            "Waypoint 2 .* quaternion",
        ),
    ],
)
def test_a_faulty_scene_is_refused_with_the_key_and_the_cause(tmp_path, text, cause):
    trimesh.creation.box((0.05, 0.05, 0.05)).export(tmp_path / "metres.stl")
    (tmp_path / "case.toml").write_text(text)
    with pytest.raises(DataError, match=cause):
        load_scene(tmp_path / "case.toml")
