"""Seeing a soft arm, and learning how it moves."""
