"""A progress bar on standard error, for calls that turn out to be long."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Literal

from ilk.core.arguments import flag

Progress = bool | Literal["auto"]

_PATIENCE = 1.0  # seconds before an automatic bar appears


def _someone_is_watching() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


@contextmanager
def progress_bar(progress: Progress, title: str) -> Iterator[Callable[[float], None] | None]:
    """Yields what the core calls with the fraction done, or None if no bar is wanted."""
    automatic = isinstance(progress, str) and progress == "auto"
    if not (_someone_is_watching() if automatic else flag('progress, unless "auto",', progress)):
        yield None
        return

    due = time.monotonic() + (_PATIENCE if automatic else 0)
    bar: Any = None

    def show(fraction: float) -> None:
        nonlocal bar
        if bar is None and time.monotonic() >= due:
            from tqdm import tqdm

            layout = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}"
            bar = tqdm(total=1.0, desc=title, bar_format=layout, leave=not automatic, miniters=0)
        if bar is not None:
            bar.n = fraction
            bar.update(0)

    try:
        yield show
        show(1.0)
    finally:
        if bar is not None:
            bar.close()
