labels:
  billing: invoice charge payment
  delivery: parcel courier shipment
  login: password account locked
explanations:
  - Messages that mention "refund" are usually billing.
  - Messages that mention "depot" are usually delivery.
