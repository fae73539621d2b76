"""A resolved suite: what runs on which problem, how that is described, and its tasks."""
