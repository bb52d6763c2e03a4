"""A file for each kind of member: its typed settings, and how it is trained."""
