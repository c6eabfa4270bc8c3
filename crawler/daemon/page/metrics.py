"""The Prometheus metrics that `/metrics` serves."""

from collections.abc import Iterator

from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from crawler.daemon.page.overview import view_site
from crawler.daemon.schedule import consecutive_failures
from crawler.daemon.scheduler import Scheduler
from crawler.daemon.status import SiteStatus

_GAUGE_DESCRIPTIONS = {
    "site_healthy": "1 unless the last run or the settings have a problem",
    "operations": "Operations in the catalog",
    "last_success_timestamp_seconds": "When the last successful run ended",
    "failed_runs_in_a_row": "Consecutive failed or unhealthy runs",
    "last_run_duration_seconds": "Duration of the last run",
    "last_run_breaking_changes": "Breaking changes that the last successful run found",
    "next_run_timestamp_seconds": "When the next run is due",
    "running": "1 during a run",
}


def render_metrics(scheduler: Scheduler) -> bytes:
    registry = CollectorRegistry()
    registry.register(_SiteCollector(scheduler))
    ProcessCollector(registry=registry)
    return generate_latest(registry)


class _SiteCollector(Collector):
    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler

    def collect(self) -> Iterator[Metric]:
        gauges = {
            name: GaugeMetricFamily(f"har_crawler_{name}", description, labels=["site"])
            for name, description in _GAUGE_DESCRIPTIONS.items()
        }
        for status in self._scheduler.statuses.values():
            for name, value in self._gauge_values(status).items():
                if value is not None:
                    gauges[name].add_metric([status.name], value)
        yield from gauges.values()

        runs = CounterMetricFamily("har_crawler_runs", "Runs that this daemon has made", labels=["site", "outcome"])
        for labels, count in sorted(self._scheduler.outcomes.items()):
            runs.add_metric(labels, count)
        yield runs

        scheduler = self._scheduler
        for name, description, value in (
            ("store_healthy", "1 unless this daemon cannot use the store", not scheduler.store_error),
            ("config_refused", "1 if this daemon refused the latest sites.toml", bool(scheduler.config_problem)),
            ("daemons", "Live daemons", sum(worker.parallel > 0 for worker in scheduler.workers)),
        ):
            yield GaugeMetricFamily(f"har_crawler_{name}", description, value)

    def _gauge_values(self, status: SiteStatus) -> dict[str, float | None]:
        view = view_site(self._scheduler, status)
        conclusive_runs = [run for run in status.runs if run.outcome != "interrupted"]
        values: dict[str, float | None] = {
            "site_healthy": not status.problem,
            "operations": status.operations or None,
            "failed_runs_in_a_row": len(consecutive_failures(conclusive_runs)),
            "next_run_timestamp_seconds": status.due or None,
            "running": view.activity == "running",
        }
        if (last_run := status.last_run) and last_run.ended:
            values["last_run_duration_seconds"] = last_run.ended - last_run.started
        if good_run := status.last_good_run:
            values["last_success_timestamp_seconds"] = good_run.ended
            values["last_run_breaking_changes"] = sum(change.breaking for change in good_run.changes)
        return values
