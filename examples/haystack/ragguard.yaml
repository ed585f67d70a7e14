# python -m venv .venv && .venv/bin/pip install haystack-ai
# ragguard check
version: 1
suites:
  campsite:
    target: {type: python, call: "pipeline:ask", top_k: 1}
    cases:
      - {id: fires, question: "Are fires allowed?", expected: fires}
      - {id: quiet-hours, question: "When do quiet hours begin?", fact: "22:00"}
      - {id: shower, question: "How much is a shower?", expected: showers, fact: $2}
