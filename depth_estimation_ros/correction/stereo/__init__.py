"""Two pictures of one moving camera as a stereo pair: corners, the step between them, and depth on edges."""
