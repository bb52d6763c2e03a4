"""`make reproduce`: the three studies of the method's source, and one of the swarm's schedules."""
