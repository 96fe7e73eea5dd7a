# Retrospective: each eruption is forecast by a model that has seen later ones.
name: leave_eruption_out
