"""Bringing a soft arm to a shape: the methods, their training and their models."""
