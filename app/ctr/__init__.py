"""The CTR planner's page of the window."""
