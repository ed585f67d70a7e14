version: 1
suites:
  gym:
    target: {type: command, run: [node, bot.mjs], timeout: 10}
    cases:
      - {id: shoe-hire, question: "How much is shoe hire?", fact: $6}
      - {id: induction, question: "How long is the induction?", fact: 45 minutes}
      - {id: children, question: "Are children welcome?", expected: children}
      - {id: sauna, question: "Is there a sauna?", unanswerable: true}
