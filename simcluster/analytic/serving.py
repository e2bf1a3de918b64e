"""Availability and failover of inference replicas, in seconds, bytes and tokens."""

from importlib import import_module


def failover_times(
    context: float,
    cache_per_token: float,
    fabric_bandwidth: float,
    prefill_rate: float,
    failover_lag: float,
) -> dict[str, float]:
    """Return lower bounds on the seconds until each kind of standby serves a lost request.

    A hot standby only switches over. A warm one also moves the KV cache, and a cold one recomputes
    it.
    """
    return {
        "hot": failover_lag,
        "warm": failover_lag + context * cache_per_token / fabric_bandwidth,
        "cold": failover_lag + context / prefill_rate,
    }


def replica_uptime(gpu_mtbf: float, gpus_per_replica: int, repair: float) -> float:
    """Return the share of time that a replica is up, if it cannot fail while it is down."""
    return gpu_mtbf / (gpu_mtbf + gpus_per_replica * repair)


def k_of_n(need: int, replicas: int, uptime: float) -> float:
    """Return the chance that at least `need` of so many independent replicas are up."""
    betainc = import_module("scipy.special").betainc  # Other uses of `calc` start without SciPy.
    return float(betainc(need, replicas - need + 1, uptime) if 0 < need <= replicas else need <= 0)
