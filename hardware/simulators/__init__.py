"""Simulated arms, each offered through the `shapepilot.simulators` entry point."""
