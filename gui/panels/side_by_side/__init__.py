"""Several episodes on one frame cursor."""
