"""Progress on standard error, which leaves standard output to the results."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress_bar(title: str, wanted: bool = True) -> Iterator[Callable[..., None]]:
    """Yields `show(fraction, text="")`, which does nothing if no bar is `wanted`."""
    if not wanted:
        yield lambda *_: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal, redirect_stdout=False) as bar:
        task, last = bar.add_task(escape(title), total=1), ""

        def show(fraction: float, text: str = "") -> None:
            nonlocal last
            text = text or title
            if text != last and not console.is_terminal:
                console.print(f"{text}…", markup=False, highlight=False)
            last = text
            bar.update(task, completed=fraction, description=escape(text))

        yield show
