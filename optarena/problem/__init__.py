"""What a problem is, and what its objective may return."""
