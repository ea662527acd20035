import json

from shapepilot.app.cli.teleop import bench_teleop


def test_the_benchmark_gives_every_figure(capsys):
    bench_teleop(scenes=1, seed=5, as_json=True)
    figures = json.loads(capsys.readouterr().out)
    assert figures["tracking"]["mean_px"] < figures["tracking"]["without_feed_forward_px"]
    assert figures["no_way_round"]["said_it_stopped_short"] == figures["way_round"]["count"] == 1
