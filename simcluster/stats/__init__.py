"""Confidence intervals, paired tests, percentiles and Sobol indices, from plain arrays."""
