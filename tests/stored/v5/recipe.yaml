steps:
  corpus: {command: prepare, train: votes.csv, votes: [a, b], split: 50/50}
