"""Setting a real rig up and checking it: what the guided page and `doctor` do."""
