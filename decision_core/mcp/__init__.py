"""The gate as tools for an LLM agent, over the Model Context Protocol."""
