# Your own record. Chosen for you when site.streams, site.waveforms or site.eruptions is given.
simulation: null
