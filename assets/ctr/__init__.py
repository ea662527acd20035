"""The benchmark robot and the planners trained for it."""
