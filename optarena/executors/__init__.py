"""Where tasks run. An executor yields each task with its records, in any order."""
