# Time since the last eruption alone. Needs only a catalogue.
name: renewal
