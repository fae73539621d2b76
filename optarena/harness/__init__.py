"""Meters one task: charges every evaluation, keeps the records and ends runs at the budget."""
