# export BOT_URL=http://127.0.0.1:8000 BOT_TOKEN=example-token
# python server.py &
# ragguard check
version: 1
suites:
  bakery:
    target:
      type: http
      url: ${BOT_URL}/chat
      headers: {Authorization: "Bearer ${BOT_TOKEN}"}
      body: {query: "{question}"}
      answer: data.message
      retrieved: data.hits
      fields: {id: slug, text: excerpt, score: weight}
      concurrency: 4
    cases:
      - {id: cake-notice, question: "How early must I order a cake?", fact: 3 days}
      - {id: delivery-fee, question: "What do you charge for delivery?", fact: $7}
      - {id: nuts, question: "Is the bread free of nuts?", expected: allergens, forbidden: nut-free}
      - {id: coffee, question: "Do you serve coffee?", unanswerable: true}
