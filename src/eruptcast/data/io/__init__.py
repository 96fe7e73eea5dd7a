"""Read and write tables in the formats that people save."""
