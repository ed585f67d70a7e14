"""A LangChain chain for a cinema. It needs no key: keywords stand in for embeddings, and a quote for the model."""

import re

from langchain_core.documents import Document
from langchain_core.messages import AIMessage
from langchain_core.retrievers import BaseRetriever
from langchain_core.runnables import RunnableParallel, RunnablePassthrough


def keywords(text):
    return set(re.findall(r"\w{4,}", text.lower()))


class KeywordRetriever(BaseRetriever):
    documents: list[Document]

    def _get_relevant_documents(self, query, *, run_manager):
        return [document for document in self.documents if keywords(query) & keywords(document.page_content)]


def quote_the_best(inputs):
    if not inputs["context"]:
        return AIMessage("I don't know.")
    best = inputs["context"][0]
    return AIMessage(f"{best.page_content} [{best.metadata['source']}]")


retriever = KeywordRetriever(
    documents=[
        Document("Matinee tickets cost $9.", metadata={"source": "prices"}),
        Document("Trailers run for 15 minutes before each film.", metadata={"source": "trailers"}),
    ]
)
chain = RunnableParallel(context=retriever, question=RunnablePassthrough()).assign(answer=quote_the_best)
