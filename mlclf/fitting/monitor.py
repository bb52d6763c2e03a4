"""Watching a training from outside."""


class Monitor:
    """Lets a caller watch training and end it early. This one never does."""

    stopped = False  # whether it has ended a training

    def after_step(self, done: float) -> bool:
        """Given the share of the steps that is done, whether to stop now."""
        return False

    def after_epoch(self, done: float, score: float) -> bool:
        """The same, with the best validation score so far, from 0 to 1."""
        return False
