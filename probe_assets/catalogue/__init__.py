"""Failures as stored: their records, where their objects are now, and their replay."""
