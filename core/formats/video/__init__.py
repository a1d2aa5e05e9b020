"""Clips and stills: exactly frame i of any of them, and writing new ones."""
