"""Steering the arm as one would a cursor: goals, keep-out zones, sequences, keys and gamepads."""
