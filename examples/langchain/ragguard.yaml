# python -m venv .venv && .venv/bin/pip install langchain-core
# ragguard check
version: 1
suites:
  cinema:
    target: {type: python, call: "chain:chain.ainvoke", concurrency: 2}
    cases:
      - {id: matinee, question: "How much is a matinee?", expected: prices, fact: $9}
      - {id: trailers, question: "How long are the trailers?", fact: 15 minutes}
      - {id: parking, question: "Is there parking?", unanswerable: true}
