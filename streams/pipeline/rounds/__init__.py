"""The worker's loop: which records go to which agent, how many, and in what order."""
