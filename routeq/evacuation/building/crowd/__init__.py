"""The simulator: what people know, choose and do. `kernels/crowd.py` walks them."""
