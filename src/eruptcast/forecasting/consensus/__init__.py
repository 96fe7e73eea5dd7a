"""The papers' consensus forest."""
