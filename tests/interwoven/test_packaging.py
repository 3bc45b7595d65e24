import os
import re
import shutil
import subprocess
import sys
import sysconfig
import zipfile

from tests.deploy.test_manifests import DOCKERFILE, IMAGE_ENV
from tests.feeds import biased, rig
from tests.programs import ROOT


def test_a_wheel_has_one_package_runs_outside_the_checkout_and_after_the_images_step_compiles_nothing(tmp_path):
    subprocess.run([sys.executable, "-m", "build", "-q", "--outdir", tmp_path, ROOT], check=True, capture_output=True)
    [wheel], site = tmp_path.glob("*.whl"), tmp_path / "site"
    zipfile.ZipFile(wheel).extractall(site)
    assert wheel.name.endswith("-py3-none-any.whl")
    assert {path.name.partition("-")[0] for path in site.iterdir()} == {"interwoven"}
    biased(rig(3000), "flow", 20, 2000).to_csv(tmp_path / "pump.csv")

    def run(*arguments, cache):
        """-S skips the editable install, and without a PATH there is no compiler."""
        env = {"PYTHONPATH": os.pathsep.join([str(site), sysconfig.get_path("purelib")]), "PATH": ""}
        env |= {"NUMBA_CPU_NAME": IMAGE_ENV["NUMBA_CPU_NAME"], "NUMBA_CACHE_DIR": str(cache), "NUMBA_DEBUG_CACHE": "1"}
        command = [sys.executable, "-S", "-m", "interwoven", *arguments]
        done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    run(*re.search(r"^RUN interwoven (.+?) &&", DOCKERFILE, re.MULTILINE)[1].split(), cache=tmp_path / "built")
    shutil.copytree(tmp_path / "built", tmp_path / "copy", copy_function=shutil.copyfile)  # As a pod does.
    printed = run("replay", "pump.csv", cache=tmp_path / "copy")
    assert ("data loaded" in printed, "data saved" in printed, "pump: 3,000 rows, 1 alert" in printed) == (1, 0, 1)
    kernels = sum(
        len(re.findall(r"^ *@(?:vector_|least_)?kernel$", path.read_text(), re.MULTILINE))
        for path in (ROOT / "pipeline").rglob("*.py")
    )
    assert len([path for path in (tmp_path / "built").rglob("*.nbi") if "simulator" not in path.parent.name]) == kernels
    assert re.findall(r"^USER (\d+)", DOCKERFILE, re.MULTILINE) == ["10001"]
