"""Progress on standard error, which leaves standard output to the results."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[..., None]]:
    """Yields `show(fraction, text="")`."""
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task, last = bar.add_task(title, total=1), ""

        def show(fraction: float, text: str = "") -> None:
            nonlocal last
            text = text or title
            if text != last and not console.is_terminal:
                console.print(f"{text}…", markup=False, highlight=False)
            last = text
            bar.update(task, completed=fraction, description=text)

        yield show
