"""Runs a plan's tasks: in the calling process, in local workers, or on a Dask cluster."""
