"""The public functions. `simcluster` imports each of these modules when it is first used."""
