dependencies:
  - python=3.10
  - openai-agents=0.10.5
  - openai=2.29.0
  - anyio
  - httpx=0.28.1
  - mypy=1.20.0
  - pytest=9.1.1
