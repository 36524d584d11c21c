"""The Grafana dashboard's queries, which Prometheus's own engine runs on a server's /metrics."""

import json
import re
import subprocess

from .case import CHECKOUT, Case
from .synthetic import entry, summary

DASHBOARD = json.loads((CHECKOUT / "etc/jobprof-grafana.json").read_text())
QUERIES = [target["expr"] for panel in DASHBOARD["panels"] for target in panel["targets"]]


class Grafana(Case):
    def test_each_query_finds_series_and_each_metric_is_shown(self) -> None:
        self.upload(entry(1, summary(busy=0.5, energy_j=1000)))
        text = self.request("GET", "/metrics", token=self.admin).body.decode()
        self.assertEqual(
            set(re.findall(r"(jobprof_\w+?)(?:_bucket)?\b", json.dumps(DASHBOARD))),
            set(re.findall(r"# TYPE (\S+)", text)))
        series = [{"series": name, "values": f"{value}+{value}x10"}
                  for name, value in re.findall(r"^(jobprof_.*) (\S+)$", text, re.M)]
        queries = [query.replace("$cluster", self.cluster).replace("$__rate_interval", "5m")
                   for query in QUERIES]
        checks = [{"expr": f"count({query}) > bool 0", "eval_time": "10m",
                   "exp_samples": [{"labels": "{}", "value": 1}]} for query in queries]
        (self.folder / "test.yml").write_text(json.dumps(
            {"tests": [{"interval": "1m", "input_series": series, "promql_expr_test": checks}]}))
        subprocess.run(["promtool", "test", "rules", self.folder / "test.yml"], check=True)
