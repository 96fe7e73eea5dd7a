"""How skill holds with less data or faulty data."""
