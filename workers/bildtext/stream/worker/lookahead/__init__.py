"""Reads ahead of the agents, so that restrictions and urgent items overtake a backlog."""
