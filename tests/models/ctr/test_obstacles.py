import numpy as np
import pytest
import trimesh
from hypothesis import given
from hypothesis import strategies as st

from shapepilot.controllers.ctr.dense_check import dense_clearance_mm
from shapepilot.controllers.ctr.scene import make_obstacle
from shapepilot.controllers.ctr.shipped import benchmark_robot
from shapepilot.models.ctr import surface
from shapepilot.models.ctr.clearance import Clearance
from shapepilot.models.ctr.mechanics import Mechanics
from shapepilot.models.ctr.obstacles import Capsule, Mesh, Sphere, carried, gaps
from shapepilot.models.ctr.poses import to_frames
from shapepilot.models.ctr.surface import read_surface
from shapepilot.models.errors import DataError

MECHANICS = Mechanics(benchmark_robot())
MIDDLE = MECHANICS.limits.middle[None]
RING = trimesh.creation.torus(10, 3, 24, 12)
BOX = trimesh.creation.box((2, 4, 6))


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "part.stl").write_bytes(content if isinstance(content, bytes) else content.export(file_type="stl"))
        return read_surface(tmp_path / "part.stl")

    return read


@pytest.mark.parametrize("inside", [False, True])
def test_distances_to_a_placed_mesh_match_trimesh(read, inside):
    mesh = Mesh(file="", surface=read(RING), scale=1.5, rotation_deg=(20, 40, 60), position_mm=(1, 2, 3), inside=inside)
    points = np.random.default_rng(0).normal(0, 1.5, (300, 3)).cumsum(axis=0) % 30 - 15
    depth = trimesh.proximity.signed_distance(trimesh.Trimesh(mesh.placed(RING.vertices), RING.faces), points)
    field = gaps([mesh], points)
    assert (depth > 0).sum() > 10
    np.testing.assert_allclose(field[:, 0], depth if inside else -depth, atol=1e-4)
    np.testing.assert_allclose(gaps([mesh], points + 1e-4 * field[:, 1:])[:, 0] - field[:, 0], 1e-4, atol=1e-6)


def test_inside_does_not_depend_on_how_faces_are_wound_or_on_round_numbers(read):
    faces = BOX.faces.copy()
    faces[::2] = faces[::2, ::-1]
    mesh = Mesh(file="", surface=read(trimesh.Trimesh(BOX.vertices, faces)))
    points = np.array([[0, 0, 0], [-5, 0, 0], [-5, 2, 3], [0, 1, 1.5], [5, 0, 0]])
    np.testing.assert_allclose(gaps([mesh], points)[:, 0], [-1, 4, 4, -1, 4], atol=1e-6)


def test_text_stl_is_the_same_as_binary(read):
    text = BOX.export(file_type="stl_ascii").replace("\n", "\r\n").replace("solid", "solid Höhle").encode("latin-1")
    np.testing.assert_allclose(read(text).corners, read(BOX).corners)


def test_a_carried_mesh_keeps_its_distances(read):
    mesh, points = Mesh(file="", surface=read(RING), rotation_deg=(10, 0, 30)), np.eye(3) * 9
    frame = to_frames(np.array([5, 6, 7, 0.5, 0.5, -0.5, 0.5]))
    moved = gaps([carried(mesh, frame)], points @ frame[:3, :3].T + frame[:3, 3])
    np.testing.assert_allclose(moved[:, 0], gaps([mesh], points)[:, 0])


@given(st.integers(0, 10_000))
def test_clearance_is_just_under_that_of_a_dense_check(seed):
    rng = np.random.default_rng(seed)
    joints = MECHANICS.limits.sample(1, rng)
    near = rng.choice(MECHANICS.solve(joints, points=50).backbone[0]) + rng.normal(0, 4, 3)
    obstacles = [
        Sphere(centre_mm=tuple(near), radius_mm=rng.uniform(0.05, 2)),
        Capsule(from_mm=tuple(near + 5), to_mm=tuple(near + rng.normal(0, 9, 3)), radius_mm=0.1),
        Sphere(centre_mm=(0, 0, 50), radius_mm=150, inside=True),
    ]
    ours, dense = Clearance(MECHANICS, obstacles).at(joints)[0], dense_clearance_mm(MECHANICS.robot, obstacles, joints)
    assert dense - 0.05 < ours <= dense or max(ours, dense) < 0


def test_a_thin_wall_between_two_points_of_the_backbone_is_seen(read):
    for height in np.linspace(20, 21, 7):
        wall = trimesh.Trimesh([[-99, -99, height], [99, -99, height], [0, 99, height]], [[0, 1, 2]])
        assert Clearance(MECHANICS, [Mesh(file="", surface=read(wall))]).at(MIDDLE)[0] < -0.7


def test_a_mesh_with_holes_has_no_inside(read):
    with pytest.raises(DataError, match="3 open edges"):
        holed = read(trimesh.Trimesh(BOX.vertices, BOX.faces[1:]))
        make_obstacle({"shape": "mesh", "file": "part.stl", "surface": holed, "inside": True})


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "not a whole STL"),
        (b"hello " * 100, "not a whole STL"),
        (RING.export(file_type="stl")[:-70], "not a whole STL"),
        (RING.export(file_type="stl_ascii").encode()[:5000], "not a whole STL"),
        (b"solid a\nfacet normal 0 0 1\nouter loop\nvertex 0 0 0\nvertex 1 x\nendloop\nendsolid a", "not a whole STL"),
        (b"solid \xff\xfe\nendsolid", "part.stl"),
        (b"solid a\nendsolid a\n", "no triangles"),
        (bytes(84), "no triangles"),
        (BOX.export(file_type="stl")[:-14] + np.float32([np.nan] * 3).tobytes() + bytes(2), "not numbers"),
    ],
    ids=range(9),
)
def test_a_broken_mesh_is_refused_with_its_cause(read, content, cause):
    with pytest.raises(DataError, match=cause):
        read(content)


def test_a_huge_mesh_is_refused_before_it_is_read(read, tmp_path):
    with (tmp_path / "huge.stl").open("wb") as file:
        file.truncate(surface.MAX_BYTES + 1)
    with pytest.raises(DataError, match="over 100 MB"):
        read_surface(tmp_path / "huge.stl")
    count = surface.MAX_TRIANGLES + 1
    with pytest.raises(DataError, match="1,000,001 triangles"):
        read(bytes(80) + count.to_bytes(4, "little") + bytes(50 * count))
