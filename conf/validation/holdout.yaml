# Fit once, before validation.test_start.
name: holdout
