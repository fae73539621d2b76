"""Finds plugins, and reads what they offer and which options it takes."""
