"""The processor time that a check may spend on the launches that it chooses itself. Waiting for a core costs none."""

import time


class Budget:
    """A kernel's seconds are spent in shares of a half: one on finding launches, and one on each port."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self.start_share()

    def start_share(self) -> None:
        self._end = time.thread_time() + self.seconds / 2
        self.ran_out = False
        """Whether anything was left undone in this share."""

    def charge(self, seconds: float) -> None:
        """For a launch, which runs in another process."""
        self._end -= seconds

    def is_spent(self) -> bool:
        self.ran_out = time.thread_time() > self._end
        return self.ran_out
