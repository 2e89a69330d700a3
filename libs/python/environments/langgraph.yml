# LangGraph's `interrupt` works in async runs only from Python 3.11 on.
dependencies:
  - python=3.12
  - langgraph=1.1.3
  - langgraph-checkpoint=4.0.1
  - langchain-core=1.2.20
  - anyio
  - httpx=0.28.1
  - mypy=1.20.0
  - pytest=9.1.1
