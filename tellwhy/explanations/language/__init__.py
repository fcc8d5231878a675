"""Words, numbers, dates and units, apart from any table or task."""
