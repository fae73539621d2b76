"""The results folder: Parquet tables and a JSON manifest."""
