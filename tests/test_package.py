import os
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

from packaging.requirements import Requirement

REPO = Path(__file__).parents[1]


def python(*arguments, **options):
    return subprocess.check_output([sys.executable, *arguments], text=True, **options)


def test_importing_loads_nothing_heavy():
    loaded = python("-c", "import sys, swarmlens.cli; print(*sys.modules)").split()
    assert "swarmlens" in loaded
    assert not {"torch", "numba", "sklearn", "pandas", "matplotlib"} & set(loaded)


def test_the_wheel_carries_the_book_and_the_weights(tmp_path):
    python("-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, REPO)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "site")
    installed = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(tmp_path / "site")}}
    script = "import swarmlens as sl; sl.raid.load_agent('ppo'); print(sl.__file__)"
    assert python("-c", script, **installed).startswith(str(tmp_path))
    python("-m", "swarmlens", "init", "course", **installed)
    diagrams = REPO.glob("notebooks/diagrams/*.svg")
    project = REPO / "Makefile", REPO / "constraints.txt"
    for path in [*REPO.glob("notebooks/*.py"), *diagrams, *REPO.glob("book/**/*.md"), *project]:
        assert (tmp_path / "course" / path.relative_to(REPO)).read_bytes() == path.read_bytes()
    # The copy is a whole project in its turn, which is what `make book` installs there.
    python("-m", "build", "--wheel", "--no-isolation", tmp_path / "course")
    wheels = [*tmp_path.glob("*.whl"), *tmp_path.glob("course/dist/*.whl")]
    ours, copy = ({n for n in zipfile.ZipFile(w).namelist() if n.endswith(".py")} for w in wheels)
    assert copy == ours
    planned = subprocess.check_output(["make", "-n", "book"], cwd=tmp_path / "course", text=True)
    assert "pip install" in planned and "swarmlens build" in planned


def test_the_pins_meet_the_bounds_and_leave_a_mac_its_own_torch():
    project = tomllib.loads((REPO / "pyproject.toml").read_text())["project"]
    bounds = {each.name: each.specifier for each in map(Requirement, project["dependencies"])}
    lines = (line.partition("#")[0] for line in (REPO / "constraints.txt").read_text().splitlines())
    pins = {pin.name: pin for pin in map(Requirement, filter(None, lines)) if pin.name in bounds}
    for name, pin in pins.items():
        assert all(exact.version in bounds[name] for exact in pin.specifier), name
    assert not pins["torch"].marker.evaluate({"sys_platform": "darwin"})
    assert "1.14.1" not in bounds["scipy"]  # with it, a graph's plot crashes


def test_a_sweep_loads_no_plots_and_no_grammar_that_it_does_not_use(tmp_path):
    (tmp_path / "idle.py").write_text("# %%\nanswer = 42\n")
    script = """
import sys, swarmlens.cli
sys.argv[1:] = ["sweep", "idle.py", "--out", "results"]
assert swarmlens.cli.main() == 0
print(*(name for name, module in sys.modules.items() if module))
"""
    loaded = python("-c", script, cwd=tmp_path).split()
    assert "jsonschema" in loaded
    assert not {"matplotlib", "lark", "torch", "numba"} & set(loaded)
