"""Hparams and metrics across runs."""
