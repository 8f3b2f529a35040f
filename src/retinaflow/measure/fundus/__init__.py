"""Fundus photographs and cubes: regions and their features."""
