"""A Haystack retrieval pipeline for a campsite. Its result goes to ragguard as it is."""

import os

os.environ["HAYSTACK_TELEMETRY_ENABLED"] = "False"  # read when haystack is imported

from haystack import Document, Pipeline
from haystack.components.retrievers.in_memory import InMemoryBM25Retriever
from haystack.document_stores.in_memory import InMemoryDocumentStore

store = InMemoryDocumentStore()
store.write_documents(
    [
        Document(id="fires", content="Fires are allowed in the stone pits only."),
        Document(id="quiet", content="Quiet hours begin at 22:00."),
        Document(id="showers", content="A shower token costs $2."),
    ]
)
pipeline = Pipeline()
pipeline.add_component("retriever", InMemoryBM25Retriever(store, top_k=2))


def ask(question):
    return pipeline.run({"retriever": {"query": question}})
