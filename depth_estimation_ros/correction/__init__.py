"""Corrects the network's depth by what else is known: the floor, and true ranges."""
