"""Availability of inference replicas, from the timeline that training jobs would meet."""
