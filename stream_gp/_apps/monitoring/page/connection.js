// Asks the worker for its status, and knows how old the last answer is.
import { authorization } from "./access.js";
import { query } from "./address.js";

const STALE_SECONDS = 5; // the worker may repeat an answer for three
const TIMEOUT_MS = 8000; // a frozen worker accepts the connection, and then says nothing

export async function request(path, values, patience = TIMEOUT_MS) {
  const options = { headers: authorization(), signal: AbortSignal.timeout(patience) };
  const response = await fetch(`${path}?${query(values)}`, options);
  if (!response.ok) throw new Error(await response.text());
  return response;
}

export const ask = async (path, values) => (await request(path, values)).json();

export class Connection {
  status = null; // the last answer
  asked = {}; // the choices that it answers
  failed = false;
  #receivedAt = Date.now();
  #requests = 0;

  get age() {
    return (Date.now() - this.#receivedAt) / 1000;
  }

  get stale() {
    return this.failed || this.age > STALE_SECONDS;
  }

  // By the worker's clock, so that ages are right even if the browser's clock is not.
  get now() {
    return this.status.now + this.age;
  }

  // Resolves to whether the worker answered.
  async refresh(values) {
    const request = ++this.#requests;
    const status = await ask("status.json", values).catch(() => null);
    if (request !== this.#requests) return false; // a newer choice has overtaken it
    this.failed = !status;
    if (!status) return false;
    if (status.now !== this.status?.now) this.#receivedAt = Date.now();
    [this.status, this.asked] = [status, values];
    return true;
  }

  // Ignores the answer to any request that is on its way.
  cancel() {
    this.#requests++;
  }
}
