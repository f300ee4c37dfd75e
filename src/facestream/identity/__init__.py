"""The writer, matching, thresholds and visits: who is who, and how often they came."""
