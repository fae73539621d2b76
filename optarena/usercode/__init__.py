"""A user's own code, as opposed to installed libraries: importing it, and knowing what it uses."""
