"""The general-purpose distances. A descriptor with a distance of its own keeps it in its own file."""
