"""What a user can tell the reader when a file is ambiguous."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ReadOptions:
    """Each field is the command-line option of the same name. None means "work it out"."""

    separator: str | None = None
    decimal: str | None = None
    header: bool | None = None
    missing: tuple[str, ...] = ()
    skip_lines: tuple[range, ...] = ()
    pad_rows: bool = False
    plain_quotes: bool = False

    def __post_init__(self) -> None:
        mark = self.separator
        if mark is not None and (
            len(mark) != 1 or not mark.isascii() or mark.isalnum() or mark in '"\r\n\0'
        ):
            raise ValueError(
                f"--separator must be one punctuation mark, 'tab' or 'space', not {mark!r}"
            )
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"--decimal must be '.' or ',', not {self.decimal!r}")
