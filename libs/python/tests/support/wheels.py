"""Wheels of what is installed here, so that pip can resolve and build without an index."""

import zipfile
from importlib.metadata import distribution

from packaging.requirements import Requirement


def pack_with_dependencies(names, folder):
    for name in names:
        installed = distribution(name)
        tag = installed.read_text("WHEEL").split("Tag: ")[-1].split()[0]
        path = folder / f"{installed.name.replace('-', '_')}-{installed.version}-{tag}.whl"
        if path.exists():
            continue
        with zipfile.ZipFile(path, "w", strict_timestamps=False) as wheel:
            for file in set(installed.files):
                if ".." not in file.parts and file.suffix != ".pyc" and file.locate().exists():
                    wheel.write(file.locate(), str(file))
        needed = [Requirement(text) for text in installed.requires or []]
        pack_with_dependencies([each.name for each in needed if not each.marker or each.marker.evaluate()], folder)
