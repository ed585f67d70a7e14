// A climbing gym's help bot: one JSON line in, one JSON line out.
import { createInterface } from "node:readline";

const FAQ = [
  { id: "shoes", text: "Shoe hire costs $6 a visit." },
  { id: "induction", text: "The induction for beginners takes 45 minutes." },
  { id: "children", text: "Children may climb with an adult beside them." },
];

const keywords = (text) => new Set(text.toLowerCase().match(/\w{4,}/g));

function ask(question) {
  const asked = keywords(question);
  const retrieved = FAQ.map((entry) => ({
    ...entry,
    score: [...keywords(entry.text)].filter((word) => asked.has(word)).length,
  }))
    .filter((entry) => entry.score > 0)
    .sort((a, b) => b.score - a.score);
  const [best] = retrieved;
  return { retrieved, answer: best ? `${best.text} [${best.id}]` : "I don't know." };
}

for await (const line of createInterface({ input: process.stdin })) {
  const { id, question } = JSON.parse(line);
  console.log(JSON.stringify({ id, ...ask(question) }));
}
