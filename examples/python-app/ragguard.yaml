version: 1
suites:
  ferry:
    corpus: faq.csv
    target: {type: python, call: "bot:ask"}
    cases:
      - {id: bicycle, question: "Do I pay for my bicycle?", fact: free}
      - {id: last-check-in, question: "How late is check-in?", fact: 20 minutes}
      - {id: car-fare, question: "How much is the car fare?", expected: cars, fact: $42}
      - {id: wifi, question: "Is there wifi?", unanswerable: true}
