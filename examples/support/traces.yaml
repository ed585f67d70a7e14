# Answers that the bot gave. They name their sources by id, so each is held to today's FAQ.
- id: answer-delivery
  topic: delivery
  question: How much is shipping?
  retrieved: [how-much-does-delivery-cost]
  answer: Standard delivery costs $6.95, and it is free on orders over $75 [how-much-does-delivery-cost].

- id: answer-return
  topic: returns
  question: Can I send this watering can back?
  retrieved: [can-i-return-a-pot-or-a-tool, when-will-i-get-my-refund]
  answer: >-
    Unused tools can be returned within thirty days of delivery [can-i-return-a-pot-or-a-tool].
    The refund goes back to the way you paid within 7 business days [when-will-i-get-my-refund].

- id: answer-damaged
  topic: returns
  question: Half the leaves snapped in the post.
  retrieved: [my-plant-arrived-damaged-what-should-i-do]
  answer: >-
    Sorry to hear that! Send a photo of the plant and the box to care@example.com within 48 hours
    [my-plant-arrived-damaged-what-should-i-do].

- id: answer-seeds
  topic: off-topic
  question: Do you sell tomato seeds?
  retrieved: []
  answer: I couldn't find that in our help centre.
  unanswerable: true
