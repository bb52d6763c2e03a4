"""A swarm that learns the axes of the valley that it is in."""

from optimizers.swarms.flock import Flock


class AdaptiveFlock(Flock):
    pass
