"""`/metrics`, for Prometheus."""

from collections.abc import Callable, Iterator
from itertools import takewhile

from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from crawler.daemon.scheduler import Scheduler
from crawler.daemon.status import Standing

_GAUGES: dict[str, tuple[str, Callable[[Standing], float | None]]] = {
    "site_healthy": ("1 unless the last run or the settings have a problem", lambda one: not one.problem),
    "operations": ("Operations in the catalog", lambda one: one.last_good.operations if one.last_good else None),
    "last_success_timestamp_seconds": (
        "End of the last good run",
        lambda one: one.last_good.ended if one.last_good else None,
    ),
    "failed_runs_in_a_row": (
        "Failed or unhealthy runs since the last that was neither",
        lambda one: len(list(takewhile(lambda run: run.failed, one.runs))),
    ),
    "last_run_duration_seconds": (
        "Length of the last run",
        lambda one: one.last.ended - one.last.started if one.last and one.last.ended else None,
    ),
    "last_run_breaking_changes": (
        "Breaking changes that the last good run found",
        lambda one: sum(change.breaking for change in one.last_good.changes) if one.last_good else None,
    ),
    "next_run_timestamp_seconds": ("When the site is next due", lambda one: one.due or None),
}


class _Sites(Collector):
    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler

    def collect(self) -> Iterator[Metric]:
        scheduler = self._scheduler
        running = ("1 during a run", lambda one: one.name in scheduler.active)
        for name, (meaning, read) in (_GAUGES | {"running": running}).items():
            gauge = GaugeMetricFamily(f"har_crawler_{name}", meaning, labels=["site"])
            for one in scheduler.standings.values():
                if (value := read(one)) is not None:
                    gauge.add_metric([one.name], value)
            yield gauge
        runs = CounterMetricFamily("har_crawler_runs", "Runs since the daemon started", labels=["site", "outcome"])
        for labels, count in sorted(scheduler.outcomes.items()):
            runs.add_metric(labels, count)
        yield runs


def metrics(scheduler: Scheduler) -> bytes:
    registry = CollectorRegistry()
    registry.register(_Sites(scheduler))
    ProcessCollector(registry=registry)
    return generate_latest(registry)
