"""Planning for concentric tube robots, and the experiments that score it."""
