# The consensus, the renewal hazard and cycle features, weighted out of fold.
name: hybrid
