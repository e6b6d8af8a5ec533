# One record of a journal. docs/audits.md describes the payload and the chain.
uint8 format
uint8 kind
uint8[32] chain
uint8[] payload
