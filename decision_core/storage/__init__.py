"""The policy file, the journal and the ledger."""
