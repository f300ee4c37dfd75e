"""What users do with a site."""
