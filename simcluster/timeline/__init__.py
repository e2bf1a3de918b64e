"""Faults and slowdowns, drawn before a replication runs. All randomness is here."""

from simcluster.timeline.sampler import Sampler

__all__ = ["Sampler"]
