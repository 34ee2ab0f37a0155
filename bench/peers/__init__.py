"""kerf's peers on the benchmark's workloads. compare.py runs them."""
