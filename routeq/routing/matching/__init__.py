"""From trips that people made to times on edges: matching traces, timing them, and reporting."""
