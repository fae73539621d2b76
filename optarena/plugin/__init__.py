"""Finds plugins, and reads the specs that they register and the options of their code."""
