"""The package as a user gets it: installed into an empty environment, away from the checkout."""

import os
import re
import shutil
import subprocess
import sys
import venv

import pytest
from support import ROOT
from support.wheels import pack_with_dependencies

TYPED_USE = """
import sessionlog

async def use(log: sessionlog.Client) -> None:
    reveal_type(log.append("main", {"type": "t", "data": 1}).last_seq)
    reveal_type((await log.aio.history("main")).messages[0].role)
    log.read("main", limt=1)
    log.lease("main")
    log.acquire_lease("main")
"""


def run(*command, **options):
    return subprocess.check_output(command, text=True, **options)


@pytest.fixture(scope="module")
def offline(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheels")
    pack_with_dependencies(["anyio", "httpx", "typing_extensions", "hatchling"], folder)
    return ["--quiet", "--no-index", "--no-cache-dir", "--find-links", folder]


@pytest.fixture
def source(tmp_path):
    shutil.copytree(
        ROOT / "libs/python", tmp_path / "clone/libs/python", ignore=shutil.ignore_patterns(".*", "__pycache__")
    )
    return tmp_path / "clone"


def install(requirement, offline, folder):
    venv.create(folder / "venv", symlinks=True)
    python = folder / "venv/bin/python"
    run(sys.executable, "-m", "pip", "--python", python, "install", "--no-compile", *offline, requirement)
    return python


def run_example(python, page, tenant):
    example = re.search(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)[1]
    example = example.replace("http://127.0.0.1:7400", tenant.stack.url)
    return run(
        python,
        "-I",
        "-W",
        "error",
        "-c",
        example,
        env={"TOKEN": tenant.token()},
        cwd=python.parent,
        stderr=subprocess.STDOUT,
    )


def test_a_wheel_runs_the_example_of_the_readme_and_has_its_types(offline, source, tmp_path, tenant):
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", *offline, source / "libs/python", cwd=tmp_path)
    python = install(next(tmp_path.glob("sessionlog-*.whl")), offline, tmp_path)

    assert run_example(python, "README.md", tenant) == "1 assistant Hello\n"

    mypy = [sys.executable, "-m", "mypy", "--strict", "--cache-dir", os.devnull, "--python-executable", python]
    found = subprocess.run([*mypy, "-c", TYPED_USE], cwd=tmp_path, text=True, capture_output=True).stdout
    assert re.findall(r'Revealed type is "(.*)"', found.replace("builtins.", "")) == ["int", "str | None"]
    assert re.findall(r'error: (\w+) \w+ argument "(\w+)"', found) == [("Unexpected", "limt"), ("Missing", "holder")]


def test_an_install_from_a_git_url_runs_the_example_of_the_manual(offline, source, tmp_path, tenant):
    git = ["git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@localhost", "-c", "commit.gpgsign=false"]
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "Test"]):
        run(*git, *command)
    # Older versions of pip refuse a URL without a host.
    python = install(f"sessionlog @ git+file://localhost{source}#subdirectory=libs/python", offline, tmp_path)

    assert run_example(python, "docs/python.md", tenant) == "user Hi\n"
