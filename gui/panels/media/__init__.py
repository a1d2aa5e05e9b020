"""Histograms over time, images and text, on the training cursor."""
