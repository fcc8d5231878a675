labels: [billing, technical, urgent, spam]
target: queue
columns:
  subject:
    - I would like a refund for my last order
    - The app crashes with an error on start up
    - "RE: invoice 1042 is wrong and I was overcharged"
    - You have won a free cruise, click here now
    - URGENT the server is down for all of our users
    - How do I reset the password on my account
  priority: [low, medium, high, critical]
  plan: [free, pro, enterprise]
  channel: [email, phone, live chat]
  sender: [ann@example.com, bo@example.org, win@prizes.example, ""]
  wait_minutes: {range: [0, 600]}
  reopened: [yes, no]
  attachments: {range: [0, 4]}
  opened at: {days: ["2024-01-01", "2024-03-01"], format: "%Y-%m-%dT%H:%M:%S"}
sentences: |
  Tickets whose subject contains "refund" go to billing. | billing | subject contains "refund"
  If the subject mentions refunds or invoices, it is billing. | billing | subject contains "refund" or subject contains "invoice"
  Tickets that mention 'error', 'crash' or 'password' are technical. | technical | subject contains "error" or subject contains "crash" or subject contains "password"
  If the subject contains the word "urgent", mark it urgent. | urgent | subject contains "urgent"
  Subjects starting with "RE:" are not spam. | not spam | subject starts with "RE:"
  Messages with "click here" in the subject are spam. | spam | subject contains "click here"
  If the subject does not contain "refund" or "invoice", it is not billing. | not billing | not (subject contains "refund" or subject contains "invoice")
  Senders ending with ".example" are spam. | spam | sender ends with ".example"
  Tickets with an empty sender are probably spam. | spam, likely | sender is missing
  Critical tickets are always urgent. | urgent, always | priority is critical
  High or critical priority tickets from enterprise customers are urgent. | urgent | priority in [high, critical] and plan is enterprise
  If priority is at least high then it's urgent. | urgent | priority in [high, critical]
  Low priority tickets are rarely urgent. | urgent, rarely | priority is low
  Customers on the free plan are not urgent. | not urgent | plan is free
  Tickets waiting more than 4 hours become urgent. | urgent | wait_minutes > 240
  A wait of over half an hour on live chat is urgent. | urgent | wait_minutes > 30 and channel is live chat
  Reopened tickets should be treated as urgent. | urgent | reopened
  Tickets with attachments are mostly technical. | technical, most | attachments > 0
  Tickets that come in by phone are never spam. | spam, never | channel is phone
  Tickets opened after 6 pm are urgent. | urgent | hour(opened at) > 18
  Route to technical if the channel is email and there are two or more attachments. | technical | channel is email and attachments >= 2
  Tickets where the customer sounds angry are urgent. | urgent | vague
  Tickets that mention a problem with logging in are technical. | technical | vague
  Enterprise tickets about data loss are urgent. | urgent | vague
