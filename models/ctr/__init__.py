"""Concentric tube robots: mechanics, calibration and learned models."""
