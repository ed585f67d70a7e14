# Questions as customers put them, not as the FAQ does.
- {id: cancel-window, topic: orders, question: "I just paid, can I still cancel my order?", fact: 2 hours}
- {id: paypal, topic: orders, question: "Do you accept PayPal?", fact: PayPal}
- {id: code-minimum, topic: orders, question: "My discount code is refused at checkout", fact: $35}
- {id: invoice, topic: orders, question: "I need a tax invoice for my company", expected: can-i-get-an-invoice-for-my-business}
- {id: gift-note, topic: orders, question: "Can you put a gift message in the box?", expected: can-i-add-a-gift-message}

- {id: delivery-price, topic: delivery, question: "What does standard delivery cost?", fact: $6.95}
- {id: free-delivery, topic: delivery, question: "How much must I spend for free delivery?", fact: $75}
- {id: delivery-time, topic: delivery, question: "How many days does standard delivery take?", fact: 3 to 5 business days}
- {id: hawaii, topic: delivery, question: "Will you deliver to Hawaii?", expected: where-do-you-deliver}
- {id: tracking, topic: delivery, question: "Where is the tracking link for my parcel?", expected: how-do-i-track-my-parcel}
- {id: winter, topic: delivery, question: "Is it too cold to ship a plant in winter?", fact: heat pack}
- {id: missed-courier, topic: delivery, question: "I was out when the courier came", expected: what-happens-if-i-miss-the-courier}

- {id: return-window, topic: returns, question: "How long do I have to return an unused pot?", fact: 30 days}
- {id: return-label, topic: returns, question: "Is the return label prepaid?", fact: [prepaid label, $4]}
- {id: damaged, topic: returns, question: "The plant arrived damaged and the box was crushed", fact: 48 hours}
- id: guarantee
  topic: returns
  question: My fern died after a month. Is there a guarantee?
  fact: {any: [60-day, 60 days]}
- {id: refund-time, topic: returns, question: "I am still waiting to get my refund", fact: 7 business days}

- {id: cats, topic: care, question: "Is monstera poisonous to cats?", expected: which-plants-are-safe-for-cats-and-dogs}
- {id: watering, topic: care, question: "How often do houseplants need water?", fact: once a week}
- {id: repotting, topic: care, question: "Should I repot straight away?", fact: 4 weeks}

- {id: password, topic: account, question: "I forgot my password", fact: 30 minutes}
- {id: subscription-price, topic: account, question: "What does the monthly subscription cost?", fact: $29}
- {id: erase-data, topic: account, question: "Please erase my data and delete the account", fact: 14 days}
- {id: chat-hours, topic: account, question: "When is the chat open?", fact: 9 am to 6 pm}

# The FAQ does not cover these, so the right result is none.
- {id: jobs, topic: off-topic, question: "Are you hiring gardeners?", unanswerable: true}
- {id: shop-address, topic: off-topic, question: "Is there a physical store near Boston?", unanswerable: true}
