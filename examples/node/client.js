// A simulator in JavaScript that plays through an aateam server, with nothing of ours but the .proto.
// Usage: node client.js [HOST:PORT]
import { fileURLToPath } from "node:url";
import grpc from "@grpc/grpc-js";
import protoLoader from "@grpc/proto-loader";

const PROTO = fileURLToPath(new URL("../../proto/aateam/v1/policy.proto", import.meta.url));
const ROUNDS = 100;

// The e-commerce game. Rows are the served agent's actions, and columns its teammate's.
const PAYOFFS = {
  monitor: [[-22, -24, 6, 1], [-24, -19, 4, 6], [4, 2, -16, -21], [-1, 4, -21, -19]],
  desktop: [[-22, -24, 4, -1], [-24, -19, 2, 4], [6, 4, -16, -21], [1, 6, -21, -19]],
};

// The teammate answers our last action as well as it can. At first it aims for the best cell.
function teammateAction(payoffs, ourLast) {
  const best = Math.max(...payoffs.flat());
  const row = payoffs[ourLast] ?? payoffs.find((cells) => cells.includes(best));
  return row.indexOf(Math.max(...row));
}

// Each request gets one reply, in order, so a stream can be used like a function.
function openStream(client) {
  const stream = client.Play();
  const replies = stream[Symbol.asyncIterator]();
  async function ask(request) {
    stream.write(request);
    const { value: reply, done } = await replies.next();
    if (done) throw new Error("The server closed the stream.");
    const fault = reply.refusal || reply.answers?.problems[0]?.message;
    if (fault) throw new Error(fault);
    return reply;
  }
  return { ask, close: () => stream.end() };
}

async function playEpisode(ask, experts, episode, task) {
  const numbers = (step) => ({ agent: [0], episode: [episode], step: [step], state: [0] });
  let [ours, theirs, payoff, belief] = [-1, -1, 0, []];
  for (let step = 0; step < ROUNDS; step++) {
    const { answers } = await ask({ steps: { ...numbers(step), lastAction: [ours], teammateActions: [theirs] } });
    theirs = teammateAction(PAYOFFS[task], ours);
    [ours] = answers.action;
    payoff += PAYOFFS[task][ours][theirs];
    belief = answers.belief;
  }
  await ask({ steps: { ...numbers(ROUNDS), done: [true] } });
  return { task, payoff, belief: Object.fromEntries(experts.map((name, index) => [name, belief[index]])) };
}

const { Policy } = grpc.loadPackageDefinition(protoLoader.loadSync(PROTO, { defaults: true })).aateam.v1;
const client = new Policy(process.argv[2] ?? "127.0.0.1:50051", grpc.credentials.createInsecure());
const { ask, close } = openStream(client);
try {
  const { bundle } = await ask({ open: { bundle: "ecommerce" } });
  for (const [episode, task] of Object.keys(PAYOFFS).entries()) {
    console.log(JSON.stringify(await playEpisode(ask, bundle.experts, episode, task)));
  }
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
} finally {
  close();
  client.close();
}
