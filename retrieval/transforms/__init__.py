"""Weightings and other maps from image vectors to image vectors."""
