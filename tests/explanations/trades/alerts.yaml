labels: [urgent, routine, ignore]
target: triage
columns:
  cpu_usage: {range: [0, 100], format: "{}e-2"}
  memoryGB: {range: [1, 512]}
  error_rate_pct: {range: [0, 30]}
  latency_ms: {range: [5, 5000]}
  env: [prod, staging, dev]
  region: [us-east-1, eu-west-2, ap-south-1]
  has_oncall: [yes, no]
  status_code: [200, 404, 500, 503]
  hostname: [db-01, db-02, web-01, web-02, cache-01]
  message: ["The disk is nearly full on the data volume", "Connection timed out while calling the billing service", "A user failed to log in three times"]
  raised_at: {days: ["2024-01-01", "2024-12-31"], format: "%d/%m/%Y %H:%M"}
  retries: {range: [0, 8]}
  severity: [low, medium, high, critical]
sentences: |
  Anything in production with an error rate over 5% is urgent. | urgent | env is prod and error_rate_pct > 5
  Urgent if severity is critical, or if it is high and env is prod. | urgent | severity is critical or (severity is high and env is prod)
  It is not true that alerts with low latency are urgent. | urgent, never | latency_ms is low
  Latency between 500 ms and 2 s is routine. | routine | vague
  5xx status codes are urgent. | urgent | vague
  An error rate that is twice the norm is urgent. | urgent | vague
  If CPU usage stays above 80% for 10 minutes it is urgent. | urgent | vague
