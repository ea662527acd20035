"""What decides: the control loop, its policies, planners and experiments."""
