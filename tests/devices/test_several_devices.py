"""Virtual devices, and processes that talk over loopback, give the answer of one device."""

import json
import os
import socket
import subprocess
import sys

import pytest

import ritzdsl

PROBLEM = """
domain x in [0, 1]
field u
equation -u_xx + u^3 = 5 * x
on x = 0: u = 1
on x = 1: dn(u) = 0
report middle = u(0.5)
sample uniform(interior = 301)
"""
NETWORK = "network pnn(subnets = 8, width = 16, depth = 2)\n"
METHODS = {
    "gradient": f"{NETWORK}train pgd(steps = 20, rate = 0.001)",
    "gauss_newton": f"{NETWORK}train newton(steps = 3)",
    "newton_for_c": "objective ritz\ntrain newton(steps = 1)",
}
MANY_AXES = """
domain x in [0, 1]^4
field u
let w = exp(x[1] * x[2]) + sin(x[3] + x[4])
equation -lap(u) + u^3 = -lap(w) + w^3
on boundary: u = w
report middle = u(0.5, 0.5, 0.5, 0.5)
tolerance 1e-3
"""
SPECS = {name: PROBLEM + method for name, method in METHODS.items()} | {"many_axes": MANY_AXES}

# The command, with even these small matrices divided between the devices.
COMMAND = """
from ritzdsl.cli.main import main
from ritzdsl.runtime import matrices
matrices.LARGE = 16
main()
"""


def start(folder, name, devices, *options):
    (folder / "spec.ritz").write_text(SPECS[name])
    environment = {name: value for name, value in os.environ.items() if "_proxy" not in name.lower()}
    environment |= {
        "JAX_PLATFORMS": "cpu",
        "JAX_NUM_CPU_DEVICES": str(devices),
        "JAX_DISABLE_MOST_OPTIMIZATIONS": "1",
        "OPENBLAS_NUM_THREADS": "1",
    }
    command = [sys.executable, "-c", COMMAND, "solve", "spec.ritz", "--json", "--no-plot", *options]
    return subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.PIPE, text=True)


def assert_matches_one_device(processes, name):
    try:
        expected = ritzdsl.solve(text=SPECS[name])
        outputs = [process.communicate(timeout=90)[0] for process in processes]
    finally:
        for process in processes:
            process.kill()
    assert [process.returncode for process in processes] == [0] * len(processes)
    found = json.loads(outputs[0])
    assert found["status"] == expected.status
    assert found["values"]["middle"] == pytest.approx(expected.values["middle"], rel=1e-9)
    assert not any(outputs[1:])


@pytest.mark.parametrize("name", ["gradient", "gauss_newton", "many_axes"])
def test_four_devices(tmp_path, name):
    assert_matches_one_device([start(tmp_path, name, 4)], name)


@pytest.mark.parametrize("name", SPECS)
def test_two_processes(tmp_path, name):
    with open("/etc/hosts") as hosts:  # JAX's collectives listen at the address of the host's name
        if not any(line.startswith("127.") and socket.gethostname() in line.split() for line in hosts):
            pytest.skip("this host's name is not a loopback address")
    with socket.create_server(("127.0.0.1", 0)) as free:
        options = ["--coordinator", f"127.0.0.1:{free.getsockname()[1]}", "--processes", "2", "--process"]
    assert_matches_one_device([start(tmp_path, name, 1, *options, number) for number in "01"], name)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--processes", "2"], "go together"),
        (["--coordinator", "127.0.0.1"], "HOST:PORT"),
        (["--coordinator", "127.0.0.1:5000", "--processes", "2", "--process", "2"], "no process 2"),
    ],
)
def test_bad_options_are_refused_before_anything_listens(ritzc, disk_spec, options, message):
    done = ritzc("solve", disk_spec, *options)
    assert done.status == 2
    assert message in done.err
