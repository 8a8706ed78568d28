// Every choice is kept in the address, after the #, so that any view can be shared.
import { html } from "./dom.js";

export const choices = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

export function query(values) {
  return new URLSearchParams(Object.entries(values).filter(([, value]) => value));
}

// Changes the address without adding to the history.
export function amend(changes) {
  history.replaceState(null, "", `#${query({ ...choices(), ...changes })}`);
}

// The address of a model, or of one of its robots, landmarks or alarms. The lists stay as they are.
export function addressOf(subject) {
  const { search, sort, offset, events } = choices();
  return `#${query({ ...subject, search, sort, offset, events })}`;
}

export function link(subject, current, ...children) {
  return html("a", { href: addressOf(subject), "aria-current": current && "true" }, children);
}
