"""`shapepilot bench window`."""

import time
from pathlib import Path
from typing import Annotated

import typer

from shapepilot.app.cli.progress import progress_bar


def bench(
    starts: Annotated[int, typer.Option(min=1, help="How often to start the program.")] = 5,
    seconds: Annotated[float, typer.Option(min=2, max=600, help="Idle for this long. Other tasks scale with it.")] = 10,
) -> None:
    """Time the window's start, pauses, missed ticks, share of a core and memory, on a fresh demo rig."""
    import multiprocessing
    import shutil
    import statistics
    import tempfile
    from concurrent.futures import ProcessPoolExecutor
    from importlib.resources import files

    from shapepilot.app.window.launch import draw_off_screen_if_need_be, show_window

    draw_off_screen_if_need_be()
    with tempfile.TemporaryDirectory() as name, progress_bar("Starting the program") as progress:
        scratch, times = Path(name), []
        shutil.copytree(str(files("shapepilot.assets") / "demo"), scratch / "demo")
        progress(0)
        for _ in range(starts):
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
                times.append(fresh.submit(_time_start, scratch, time.time()).result())
        window = show_window(scratch / "window.ini")
        from shapepilot.app.stand_in import StandIn
        from shapepilot.app.window_bench import Tour, peak_memory_mb

        with window.closed_at_the_end():
            window.open_folder(scratch / "demo")
            (operator := StandIn(window)).wait_for_the_model()
            figures, memory_mb = Tour(operator, scratch, seconds).figures(progress), peak_memory_mb()
    from shapepilot.app.cli.ctr_report import print_table

    stages = {stage: [run[stage] for run in times] for stage in times[0]}
    rows = {name: {"median": f"{statistics.median(s):.2f}", "slowest": f"{max(s):.2f}"} for name, s in stages.items()}
    print_table(f"Seconds from the start of the process, over {starts} starts", rows)
    print_table("At work", figures)
    print(f"The window's process took at most {memory_mb:.0f} MB.")


def _time_start(scratch: Path, began_s: float) -> dict[str, float]:
    """Runs in a new process, which has imported what the `shapepilot` command does and no more."""
    from shapepilot.app.window.launch import show_window

    window = show_window(scratch / "window.ini")
    times = {"on screen": time.time() - began_s}
    with window.closed_at_the_end():
        window.open_folder(scratch / "demo")
        from shapepilot.app.stand_in import StandIn

        operator = StandIn(window)
        operator.wait(lambda: not window.pages["Control"].camera.view.image.isNull())
        times["arm moving"] = time.time() - began_s
        operator.wait_for_the_model()
        return times | {"ready to draw on": time.time() - began_s}
