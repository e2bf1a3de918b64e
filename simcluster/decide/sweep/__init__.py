"""Analyse a stored parameter sweep: its axes, its metrics, and which key matters most."""
