"""Finds runs under the opened folders, assembles, follows and caches them; selection and cursors."""
