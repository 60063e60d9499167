import os
import subprocess
import sys
import zipfile
from pathlib import Path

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
    for path in [*REPO.glob("notebooks/*.py"), *diagrams, *REPO.glob("book/**/*.md")]:
        assert (tmp_path / "course" / path.relative_to(REPO)).read_bytes() == path.read_bytes()


def test_a_sweep_loads_no_plots_and_no_grammar_that_it_does_not_use(tmp_path):
    (tmp_path / "idle.py").write_text("# %%\nanswer = 42\n")
    script = """
import sys, swarmlens.cli
assert swarmlens.cli.main(["sweep", "idle.py", "--out", "results"]) == 0
print(*(name for name, module in sys.modules.items() if module))
"""
    loaded = python("-c", script, cwd=tmp_path).split()
    assert "jsonschema" in loaded
    assert not {"matplotlib", "lark", "torch", "numba"} & set(loaded)
