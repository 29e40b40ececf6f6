import subprocess
import sys
from pathlib import Path

SCRIPT = Path(__file__).parents[3] / "benchmarks/stress.py"


def test_random_kills_and_simultaneous_runs_lose_nothing(desk):
    command = [sys.executable, SCRIPT, "--kills", "10", "--simultaneous", "6", "--seed", "1"]
    done = subprocess.run(command, env=desk.env | {"TMPDIR": str(desk.outside)}, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "kills: 10\n" in done.stdout
    assert "Simultaneous runs\n  promoted: 6\n" in done.stdout
