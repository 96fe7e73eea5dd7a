"""A site's record: its streams and its catalogue of eruptions, from files, services or the simulator."""
