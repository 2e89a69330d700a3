# The client alone, on the oldest Python that it supports.
dependencies:
  - python=3.10
  - anyio=4.14.2
  - httpx=0.28.1
  - typing_extensions=4.16.0
  - hatchling=1.32.0
  - mypy=1.20.0
  - pip
  - pytest=9.1.1
  - ruff=0.16.9
