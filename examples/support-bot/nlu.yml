# A made-up shoe shop's bot. One example is under the wrong intent, for the tutorial to explain.
version: "3.1"
nlu:
- intent: greet
  examples: |
    - hi
    - hello
    - hey there
    - good morning
    - good evening
    - hello, anyone there?
- intent: order_status
  examples: |
    - where is my order
    - has my parcel shipped yet
    - track order [4417](order_id)
    - when will my package arrive
    - my delivery is late
    - what is the status of my order
    - I still have not received my shoes
    - can I get a tracking number
- intent: cancel_order
  examples: |
    - cancel my order
    - I want to cancel order [5120](order_id)
    - please stop the order I just placed
    - I changed my mind, do not ship it
    - can I still cancel
    - I ordered by mistake
    - call off my purchase
    - withdraw my last order
- intent: return_item
  examples: |
    - I want to return these boots
    - how do returns work
    - they do not fit, can I send them back
    - I need a return label
    - can I exchange them for a larger size
    - what is your return policy
    - how long do I have to send something back
    - I would like a refund for this pair
    - which cards do you accept
- intent: payment_methods
  examples: |
    - can I pay by invoice
    - do you take credit cards
    - how can I pay
    - is cash on delivery possible
    - can I pay in instalments
    - do you accept bank transfer
    - what payment options are there
    - can I pay with a debit card
- intent: reset_password
  examples: |
    - I forgot my password
    - I cannot log in
    - reset my password
    - my account is locked
    - the sign-in page rejects my password
    - send me a new login link
    - how do I change my password
    - help me get into my account
- intent: talk_to_human
  examples: |
    - let me talk to a person
    - I want a human
    - connect me to an agent
    - can someone call me
    - get me customer service
    - is there a real person I can chat with
    - transfer me to your staff
    - I need to speak to a manager
