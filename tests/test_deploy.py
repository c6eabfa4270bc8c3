"""What can be checked of the Dockerfile and the Kubernetes example without an engine."""

import json
import re
from pathlib import Path

import yaml

from crawler.cli.options import build_parser
from crawler.daemon.reloading import load_daemon_config

ROOT = Path(__file__).parents[1]
SECRETS = {
    "har-crawler": {"DATABASE_URL": "postgresql://db.example/fleet", "STATUS_TOKEN": "a-token-of-some-length"},
    "har-crawler-office": {"CRM_PASSWORD": "first"},
    "har-crawler-dmz": {"SHOP_PASSWORD": "second"},
}


def test_each_deployment_can_run_the_sites_of_its_zone_and_no_others(tmp_path, monkeypatch):
    config_map, *deployments, service = yaml.safe_load_all((ROOT / "deploy/kubernetes.yaml").read_text())
    usable = []
    for deployment in deployments:
        pod = deployment["spec"]["template"]
        (container,) = pod["spec"]["containers"]
        options = build_parser().parse_args(container["args"][1:])
        (tmp_path / "sites.toml").write_text(config_map["data"][options.config.name])
        with monkeypatch.context() as patch:
            for source in container["envFrom"]:
                for name, value in SECRETS[source["secretRef"]["name"]].items():
                    patch.setenv(name, value)
            config = load_daemon_config(tmp_path / "sites.toml")
        usable += [(name, site.zone in options.zone) for name, site in config.usable_sites().items()]
        assert config.database
        assert {mount["mountPath"] for mount in container["volumeMounts"]} == {str(options.config.parent), str(config.output)}  # fmt: skip
        assert config.listen.port == container["livenessProbe"]["httpGet"]["port"] == service["spec"]["ports"][0]["targetPort"]  # fmt: skip
        assert service["spec"]["selector"].items() <= pod["metadata"]["labels"].items()
    assert usable == [("crm", True), ("shop", True)]


def test_the_command_of_the_image_parses():
    program, *arguments = json.loads(re.search(r"^CMD (.*)", (ROOT / "Dockerfile").read_text(), re.M)[1])
    assert (program, build_parser().parse_args(arguments).command) == ("har-crawler", "daemon")
