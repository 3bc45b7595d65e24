import os
import subprocess
import sys
import sysconfig
import zipfile

from tests.feeds import biased, rig
from tests.programs import ROOT


def test_a_wheel_built_from_the_sdist_has_one_package_and_runs_outside_the_checkout(tmp_path):
    subprocess.run([sys.executable, "-m", "build", "-q", "--outdir", tmp_path, ROOT], check=True, capture_output=True)
    [wheel], site = tmp_path.glob("*.whl"), tmp_path / "site"
    zipfile.ZipFile(wheel).extractall(site)
    assert wheel.name.endswith("-py3-none-any.whl")
    assert {path.name.partition("-")[0] for path in site.iterdir()} == {"interwoven"}
    biased(rig(), "flow", 20, 1200).to_csv(tmp_path / "pump.csv")
    # -S skips the editable install, and without a PATH there is no compiler.
    env = {"PYTHONPATH": os.pathsep.join([str(site), sysconfig.get_path("purelib")]), "PATH": "", "NUMBA_OPT": "0"}
    command = [sys.executable, "-S", "-m", "interwoven", "replay", "pump.csv"]
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert "pump: 1,600 rows, 1 alert" in done.stdout, done.stderr
