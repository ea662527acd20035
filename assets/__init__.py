"""The demo rig, trained weights and robot descriptions."""
