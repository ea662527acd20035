from shapepilot.controllers.ctr.scene import make_obstacle
from shapepilot.controllers.ctr.scene_file import load_scene
from shapepilot.controllers.ctr.session import Session


def test_a_scene_is_kept_on_closing_only_if_no_file_holds_it(tmp_path):
    session, kept = Session(), tmp_path / "kept"
    session.keep_unsaved(kept)
    assert not kept.exists()

    session.change(obstacles=(make_obstacle({"shape": "sphere", "centre_mm": [50, 50, 50], "radius_mm": 4}),))
    session.keep_unsaved(kept)
    (path,) = kept.iterdir()
    assert load_scene(path).obstacles == session.scene.obstacles

    session.save(tmp_path / "mine.toml")
    session.poll(wait=True)
    session.close()
    session.keep_unsaved(kept)
    assert list(kept.iterdir()) == [path]
