"""Tables, catalogues, waveforms, services and the simulator, turned into streams and onsets."""
