"""Where tasks run: in the calling process, in local workers, or in workers under a Dask cluster."""
