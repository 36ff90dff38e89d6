"""The result of one check."""

from typing import NamedTuple


class Finding(NamedTuple):
    """One line of `superdex-ros check`. A failure's text ends with its remedy."""

    subject: str
    passed: bool
    text: str

    @property
    def summary(self) -> str:
        return f"{self.subject}: {self.text}"

    def __str__(self) -> str:
        return f"{'pass' if self.passed else 'FAIL'}  {self.summary}"
