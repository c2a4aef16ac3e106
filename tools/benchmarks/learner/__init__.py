"""The learner beside its peers, for accuracy and cost. docs/benchmarks.md gives the methods."""
