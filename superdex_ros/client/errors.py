"""What an `Arm` raises when the arm does not do as it was asked. Each fails a test as an assertion does."""


class Faulted(AssertionError):
    """A fault is latched, and the caller did not expect one."""


class GoalFailed(AssertionError):
    """A goal that was waited for has ended without being reached."""

    def __init__(self, status: str, reason: str) -> None:
        super().__init__(status, reason)
        self.status, self.reason = status, reason

    def __str__(self) -> str:
        return f"the goal ended as {self.status}: {self.reason}"


class TimedOut(TimeoutError, AssertionError):
    """What was waited for did not happen in time."""
