"""A simulated robot that drives through rendered rooms by what its sensor reports. See docs/driving.md."""
