"""A resolved suite: who runs on what, how it is stored, and how it is cut into tasks."""
