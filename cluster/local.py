"""A cluster of several nodes on this machine, on loopback and with a token, until Ctrl-C.

python cluster/local.py --nodes 2 --settings cluster.env
"""

import argparse
import os
import signal
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil

from tellwhy.engine.cluster import environment, quiet_ray


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=2, help="Counting the head.")
    parser.add_argument("--cpus", type=int, default=2, help="Of each node.")
    parser.add_argument("--port", type=int, default=8265, help="Of the dashboard and job server.")
    parser.add_argument("--settings", type=Path, default=Path("cluster.env"))
    arguments = parser.parse_args()
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"

    with quiet_ray() as home, tempfile.TemporaryDirectory(prefix="ray-") as scratch:
        from ray.cluster_utils import Cluster

        # A job finds its cluster by a file in this folder, so no other Ray may share it.
        os.environ["RAY_TMPDIR"] = scratch
        for item in Path.home().iterdir():  # so that jobs find the model cache and credentials
            with suppress(FileExistsError):
                (home / item.name).symlink_to(item)
        cluster = Cluster()
        try:
            with environment({"HOME": str(home)}):
                cluster.add_node(
                    num_cpus=arguments.cpus,
                    include_dashboard=True,
                    dashboard_host="127.0.0.1",
                    dashboard_port=arguments.port,
                    dashboard_agent_listen_port=0,
                )
                for number in range(1, arguments.nodes):
                    cluster.add_node(
                        num_cpus=arguments.cpus,
                        dashboard_agent_listen_port=0,
                        # In the head's, it would delete a job's folder to unpack it again.
                        temp_dir=f"{scratch}/{number}",
                    )
            signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # in place of Ray's own
            names = ["RAY_AUTH_TOKEN", "RAY_AUTH_TOKEN_PATH", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"]
            settings = {name: os.environ[name] for name in names if name in os.environ} | {
                "RAY_ADDRESS": cluster.address,
                "RAY_API_SERVER_ADDRESS": f"http://{cluster.webui_url}",
            }
            arguments.settings.unlink(missing_ok=True)
            arguments.settings.touch(0o600)  # it holds the token
            arguments.settings.write_text("".join(f"export {k}={v}\n" for k, v in settings.items()))
            print(f"Ready. In another terminal: source {arguments.settings}", flush=True)
            with suppress(KeyboardInterrupt):
                while True:
                    signal.pause()
        finally:
            arguments.settings.unlink(missing_ok=True)
            started = psutil.Process().children(recursive=True)
            for node in filter(None, [*cluster.worker_nodes, cluster.head_node]):
                cluster.remove_node(node, allow_graceful=False)  # draining takes half a minute
            for process in started:  # Ray's agents and any running job would outlive their nodes
                with suppress(psutil.NoSuchProcess):
                    process.kill()


if __name__ == "__main__":
    main()
