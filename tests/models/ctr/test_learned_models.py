import numpy as np
import pytest
import safetensors.numpy

from shapepilot.controllers.ctr.redundancy import redundancy
from shapepilot.controllers.ctr.shipped import benchmark_robot, shipped_model
from shapepilot.models.ctr import dataset, network, paper, poses
from shapepilot.models.ctr.mechanics import Mechanics
from shapepilot.models.ctr.model_file import load_model
from shapepilot.models.ctr.targets import Kind, Targets
from shapepilot.models.errors import DataError

MECHANICS = Mechanics(benchmark_robot())
JOINTS = MECHANICS.limits.sample(50, np.random.default_rng(0))
FRAMES = MECHANICS.solve(JOINTS).frames


def test_twists_decode_to_their_frames():
    assert poses.from_twists(poses.to_twists(FRAMES)) == pytest.approx(FRAMES, abs=1e-8)


def test_the_twist_of_an_arc_is_its_bend_and_its_length():
    frames = MECHANICS.solve([0, 0, 0, 0, 0, 0]).frames
    assert poses.to_twists(frames)[0, 12:15] == pytest.approx([41 * 0.028, 0, 0], abs=1e-6)
    flush = MECHANICS.solve([0, -4, 0, 0, 0, 0]).frames  # only the curved part of the inner tube is out
    assert poses.to_twists(flush)[0, 12:] == pytest.approx([41 * 0.028, 0, 0, 0, 0, 41], abs=1e-6)


def test_the_papers_conditions_have_its_sizes():
    kinds = (Kind.TIP, Kind.POINTS, Kind.SHAPE, Kind.FRAMES)
    assert [paper.conditions(Targets(kind, FRAMES)).shape[1] for kind in kinds] == [7, 9, 13, 21]


def test_the_papers_joint_code_reads_back():
    code = network.encode_joints(JOINTS, MECHANICS.limits)
    assert np.abs(code).max() <= 1
    assert network.decode_joints(code, MECHANICS.limits) == pytest.approx(JOINTS)


def test_simulated_rows_have_the_public_layout_and_the_sensors_noise():
    (rows,) = dataset.simulate(MECHANICS, 2000)
    (clean,) = dataset.simulate(MECHANICS, 2000, noise_mm=0, noise_deg=0)
    frames = MECHANICS.solve(rows[:, :6]).frames
    assert rows.shape == (2000, 40)
    assert rows[1:, 6:12] == pytest.approx(np.diff(rows[:, :6], axis=0))
    assert clean[:, 19:22] == pytest.approx(frames[:, 2, :3, 3])  # the first sensor is on the outer tube
    assert dataset.from_layout(clean).frames == pytest.approx(frames, abs=1e-8)
    tips = poses.to_frames(rows[:, 33:])
    assert np.sqrt((poses.distance_mm(tips, frames[:, 0]) ** 2).mean()) == pytest.approx(0.7, rel=0.05)
    assert np.sqrt((poses.angle_deg(tips, frames[:, 0]) ** 2).mean()) == pytest.approx(0.2, rel=0.05)


def test_the_splits_are_shuffled_and_share_no_row():
    parts = dataset.Dataset(np.arange(1000.0)[:, None], np.zeros((1000, 3, 4, 4))).split()
    assert [len(part) for part in parts] == [800, 100, 100]
    assert len(np.unique(np.vstack([part.joints for part in parts]))) == 1000
    assert parts[2].joints.min() < 100


def test_redundancy_counts_distinct_joints_at_one_pose_and_not_repeats():
    frames, joints = FRAMES.copy(), JOINTS.copy()
    frames[1], frames[3], joints[3] = frames[0], frames[2], joints[2]
    found = redundancy(dataset.Dataset(joints, frames))
    assert (found.share, found.cluster_size) == pytest.approx((2 / 50, 52 / 50))


def test_the_shipped_flow_draws_near_every_kind_of_target():
    for kind in Kind:
        drawn = shipped_model().flow().draw(Targets(kind, FRAMES), 1, np.random.default_rng(0))[:, 0]
        assert MECHANICS.limits.contains(drawn).all()
        assert np.median(Targets(kind, FRAMES).errors(MECHANICS.solve(drawn).frames)[0]) < 1.5


@pytest.mark.parametrize("content", [b"", b"\x80\x04not a model", safetensors.numpy.save({"a": np.zeros(1)})])
def test_a_file_that_is_no_model_is_refused(tmp_path, content):
    (tmp_path / "model").write_bytes(content)
    with pytest.raises(DataError, match="not a whole CTR model"):
        load_model(tmp_path / "model")
