import subprocess
import sys

import outgrow as package


def test_help_imports_no_numerical_library():
    result = subprocess.run([sys.executable, "-X", "importtime", "-m", "outgrow", "fit", "--help"], capture_output=True)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.decode().splitlines()}
    assert b"--teacher COL" in result.stdout
    assert "typer" in imported
    assert imported.isdisjoint({"numpy", "scipy", "sklearn", "pyarrow", "matplotlib"})


def test_version(outgrow):
    assert outgrow("--version").out == f"outgrow {package.__version__}\n"
