"""Self-contained HTML reports: what a command did, as tables and charts."""
