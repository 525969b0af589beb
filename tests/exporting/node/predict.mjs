// Reads columns as JSON from standard input, with null for a missing number, and prints the answers.
import { readFileSync } from "node:fs";
import * as ort from "onnxruntime-web";

ort.env.wasm.numThreads = 1;
const session = await ort.InferenceSession.create(readFileSync(process.argv[2]));
const columns = JSON.parse(readFileSync(0, "utf8"));

const inputs = {};
for (const [name, values] of Object.entries(columns)) {
  inputs[name] =
    typeof values[0] === "string"
      ? new ort.Tensor("string", values)
      : new ort.Tensor("float64", values.map((value) => value ?? NaN));
}

const answers = {};
for (const [name, tensor] of Object.entries(await session.run(inputs))) {
  answers[name] = Array.from(tensor.data);
}
console.log(JSON.stringify(answers));
