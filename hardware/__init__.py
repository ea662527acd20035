"""What is driven and what it leaves behind: rigs, devices, simulators and recordings."""
