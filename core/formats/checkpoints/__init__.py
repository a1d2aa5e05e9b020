"""The tensors in any checkpoint, listed and loaded one at a time, without torch."""
