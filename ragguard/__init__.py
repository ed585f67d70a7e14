"""The regression gate for RAG and FAQ apps."""
