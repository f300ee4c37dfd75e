"""The passport gates' records, tied to crossings."""
