"""Runs cells in a real Jupyter kernel. Start it with a Python that has ipykernel and jupyter_client.

It reads a JSON list of cells, and prints for each a map from the kinds of its output to their content.
"""

import json
import sys
import tempfile

from jupyter_client import KernelManager

TIME_LIMIT_S = 120


def outputs_of(client, cell):
    outputs = {}

    def keep(message):
        kind, content = message["msg_type"], message["content"]
        if kind == "stream":
            outputs[content["name"]] = outputs.get(content["name"], "") + content["text"]
        elif kind in ("execute_result", "display_data"):
            outputs.update(content["data"])
        elif kind == "error":
            outputs["error"] = f"{content['ename']}: {content['evalue']}"

    client.execute_interactive(cell, output_hook=keep, timeout=TIME_LIMIT_S, stop_on_error=False)
    return outputs


with tempfile.TemporaryDirectory() as sockets:
    manager = KernelManager(transport="ipc", ip=f"{sockets}/kernel", connection_file=f"{sockets}/kernel.json")
    manager.start_kernel(stdout=sys.stderr)
    try:
        client = manager.blocking_client()
        client.start_channels()
        client.wait_for_ready(TIME_LIMIT_S)
        print(json.dumps([outputs_of(client, cell) for cell in json.load(sys.stdin)]))
        client.stop_channels()
    finally:
        manager.shutdown_kernel()
