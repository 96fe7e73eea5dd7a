# Refit as eruptions arrive, as an observatory would.
name: walk_forward
