"""The cluster's runner: a streamparse topology of thin spouts and bolts."""
