"""The reference engine: plain Python that advances cycle by cycle, and moves each static word link by link."""
