"""What stands around a rule: numbering, reasons, remarks, exceptions and requirements."""
