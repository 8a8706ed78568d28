// The operator's token. It is kept for this tab alone, and travels only in a header.
import { amend, choices } from "./address.js";
import { byId, fill } from "./dom.js";

export const access = { editable: false, operator: false, shut: false };

// No header can carry any other characters, and every request would fail.
const keep = (token) => /^[ -~]+$/.test(token) && sessionStorage.setItem("token", token);

export function authorization() {
  const token = sessionStorage.getItem("token");
  return token ? { Authorization: `Bearer ${token}` } : {};
}

// A link may hold the token. It leaves the address at once, so that it is not shared by mistake.
export function takeTokenFromAddress() {
  const { token } = choices();
  if (!token) return false;
  keep(token);
  amend({ token: null });
  return true;
}

export async function checkAccess() {
  const signal = AbortSignal.timeout(8000);
  const asking = fetch("access.json", { headers: authorization(), signal });
  const answer = await asking.catch(() => null);
  if (!answer || answer.status === 429) return;
  const shut = { editable: false, operator: false, shut: answer.status === 401 };
  Object.assign(access, shut, answer.ok && (await answer.json()));
  if (!access.operator) sessionStorage.removeItem("token");
}

export function showAccess() {
  byId("sign-in").hidden = access.operator || !(access.editable || access.shut);
  byId("sign-out").hidden = !access.operator;
}

export function listenToAccess(refresh) {
  byId("sign-in").onclick = () => byId("token-dialog").showModal();
  byId("token-cancel").onclick = () => byId("token-dialog").close();
  byId("sign-out").onclick = () => {
    sessionStorage.removeItem("token");
    location.reload(); // so that nothing which the token showed stays on the screen
  };
  byId("token-form").onsubmit = async (event) => {
    event.preventDefault();
    keep(byId("token").value.trim());
    byId("token").value = "";
    await checkAccess();
    fill("token-outcome", !access.operator && "That token was not accepted.");
    if (access.operator) byId("token-dialog").close();
    refresh();
  };
}
