"""Hugging Face's Trainer, and TRL's trainers, which build on it."""
