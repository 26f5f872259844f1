"""Splitting text into words, and choosing a vocabulary."""
