"""The Control page: draw a shape, and watch the arm take it."""
