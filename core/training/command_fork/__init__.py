"""Forking a run of any other trainer, by a command that the user gives."""
