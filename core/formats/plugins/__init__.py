"""Readers from outside Rollscope."""
