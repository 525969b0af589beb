"""Servers, faults and audits for the durability benchmarks, which the tests use too."""
