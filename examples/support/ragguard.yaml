# yaml-language-server: $schema=../../schemas/manifest.schema.json
version: 1
suites:
  support:
    corpus: faq.md
    cases: cases.yaml
    traces: traces.yaml
    target: {type: bm25, top_k: 2, min_score: 1.5}
    faithfulness: {judge: lexical}
    gate:
      min: {hit_rate: 0.75}
