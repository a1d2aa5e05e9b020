"""The curves of the shown runs."""
